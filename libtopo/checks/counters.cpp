// Finds links that flap or corrupt data. Only a rise counts, since what a counter has gathered since boot says
// nothing about today. A rise in bit errors counts only if it is faster than the link's rate allows.
#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "libbase/link_errors.hpp"
#include "libtopo/checks/inspection.hpp"

namespace sc::topo {
namespace {

constexpr std::array<std::string_view, 4> kFlaps{"link_downed", "carrier_changes", "carrier_down_count",
                                                 "carrier_up_count"};
// Drops, discards and retransmissions are left out: they rise on healthy links.
constexpr std::array<std::string_view, 8> kErrors{
    "symbol_error",  "link_error_recovery", "port_rcv_errors",      "local_link_integrity_errors",
    "rx_crc_errors", "rx_frame_errors",     "rx_icrc_encapsulated", "excessive_buffer_overrun_errors"};

// The counters that rose on one cable.
struct Trouble : Evidence {
  bool is_current = false;  // Whether any rose during the check, and not only since the wiring was saved.
};

struct Rise {
  std::string counter;
  std::uint64_t count = 0;
  double seconds = 0;  // 0 means not known.
  bool is_current = false;
};

double seconds_since_saved(const Inspection& now) {
  const std::uint64_t from = now.saved ? now.saved->fabric.surveyed_unix_ms.value_or(0) : 0;
  const std::uint64_t to = now.fabric.surveyed_unix_ms.value_or(0);
  return from != 0 && to > from ? static_cast<double>(to - from) / 1000 : 0;
}

class Rises {
 public:
  explicit Rises(Inspection& now) : now_(now) {}

  // Judges the counters of a Port or an Interface. It calls `find_ends`, which is costly, only if one rose.
  template <typename Counted, typename FindEnds>
  void add(const Counted& counted, const Counted* saved, FindEnds find_ends) {
    std::set<std::string_view> noted;
    for (const auto& [name, count] : counted.rises) {
      if (count == 0) continue;
      const bool is_trouble =
          judge(find_ends(), {name, count, counted.watched_seconds, true}, counted.rate_gbps);
      if (is_trouble) noted.insert(name);
    }
    if (!saved) return;
    for (const auto& [name, value] : counted.counters) {
      const auto old = saved->counters.find(name);
      const bool matters = std::ranges::count(kFlaps, name) + std::ranges::count(kErrors, name) > 0;
      if (!matters || noted.contains(name) || old == saved->counters.end() || value <= old->second) continue;
      judge(find_ends(), {name, value - old->second, seconds_since_saved(now_), false}, counted.rate_gbps);
    }
  }

  void report() {
    for (const auto& [cable, trouble] : flaps_) {
      report("link_flapping", trouble, "The link has gone down and come back",
             "Unless a host was restarted or the cable was replugged, reseat the cable, and then replace it.");
    }
    for (const auto& [cable, trouble] : errors_) {
      // A flap causes some errors, which then need no finding of their own.
      if (flaps_.contains(cable) && (flaps_[cable].is_current || !trouble.is_current)) continue;
      report("errors_rising", trouble, "The link corrupts data",
             "Reseat the cable and clean its plugs. If the counts still rise, replace it or try another port.");
    }
    if (few_.empty()) return;
    now_.not_checked(
        fmt::format("Errors too few to show a rate: {}. Use --save now and --against later.", listed(few_)));
  }

 private:
  // Returns a name for the cable that is the same from both of its ends, and from both twins.
  std::string cable_of(const Places& ends) const {
    Words names;
    for (const Place& end : ends) {
      names.push_back(
          end.interface ? now_.places({now_.layout.by_name.at(*end.interface)->connector}).front().name
                        : end.name);
    }
    return std::ranges::min(names);
  }

  // Records the rise if it is evidence of trouble, and returns whether it is.
  bool judge(const Places& ends, const Rise& rise, double rate_gbps) {
    if (now_.has_reported("port_down", ends[0]) || now_.has_reported("miswired", ends[0])) return false;
    std::string evidence = fmt::format("{} of {} rose by {} {}", rise.counter, ends[0].name, rise.count,
                                       rise.is_current ? "during the check" : "since the wiring was saved");
    if (counts_bit_errors(rise.counter)) {
      if (static_cast<double>(rise.count) <= allowed_bit_errors(rate_gbps, rise.seconds) + kErrorBurst) {
        if (rise.is_current) few_.push_back(evidence);
        return false;
      }
      if (rise.seconds > 0) {
        evidence += fmt::format(" ({:.0f} an hour, where its rate allows {:.0f})",
                                static_cast<double>(rise.count) * 3600 / rise.seconds,
                                allowed_bit_errors(rate_gbps, 3600));
      }
    }
    Trouble& trouble = (std::ranges::count(kFlaps, rise.counter) > 0 ? flaps_ : errors_)[cable_of(ends)];
    trouble.add(ends, evidence);
    trouble.is_current |= rise.is_current;
    return true;
  }

  void report(const char* code, const Trouble& trouble, std::string_view headline, const char* fix) {
    now_.add(trouble.is_current ? Severity::kError : Severity::kWarning, code, trouble.places,
             fmt::format("{}: {}.", headline, listed(trouble.facts)), fix);
  }

  Inspection& now_;
  std::map<std::string, Trouble> flaps_;
  std::map<std::string, Trouble> errors_;
  Words few_;
};

void check_saturation(Inspection& now, const Device& device, const Port& port) {
  if (port.state == PortState::kDown) return;
  Words full;
  for (const auto& [name, count] : port.counters) {
    // RoCE's flaps show in carrier_changes, and some drivers' link_downed is wider.
    if (!is_saturated(name, count) || (name == "link_downed" && !now.is_infiniband(device, port))) continue;
    full.push_back(fmt::format("{} at {}", name, count));
  }
  if (full.empty()) return;
  const Places ends = now.both_ends(device, port);
  now.warn(
      "counter_saturated", ends,
      fmt::format("{} has {}, where counting stops. So the link has had many errors, and more would not show.",
                  with_peer(ends), listed(full)),
      "Clear the port's counters with `sudo perfquery -R LID PORT`, or on RoCE by reloading the driver, and "
      "check again.");
}

}  // namespace

void check_counters(Inspection& now) {
  Rises rises(now);
  for (const auto& entry : now.ports) {
    const auto& [device, port] = entry;
    rises.add(port, now.saved_port(device, port), [&] { return now.both_ends(entry.first, entry.second); });
    check_saturation(now, device, port);
  }
  for (const Connector& connector : now.layout.connectors) {
    for (const Attachment& one : connector) {
      if (!one.live) continue;
      const Attachment* old = now.saved_attachment(one);
      rises.add(*one.live, old ? old->live : nullptr,
                [&] { return one.port ? now.both_ends(*one.device, *one.port) : now.both_ends(one); });
    }
  }
  rises.report();
}

}  // namespace sc::topo
