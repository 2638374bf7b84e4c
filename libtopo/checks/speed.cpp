// Finds links that are slower or narrower than they could be. Ends of different generations meet at the slower
// one's rate, which is no fault.
#include <algorithm>

#include <fmt/core.h>

#include "libtopo/checks/inspection.hpp"
#include "libtopo/names.hpp"

namespace sc::topo {
namespace {

constexpr const char* kCode = "link_degraded";
constexpr const char* kFix =
    "Reseat the cable at both ends, or try one rated for the full speed. Then see that neither port is set to "
    "a lower speed or width.";

std::string describe(Signalling signalling) {
  return fmt::format("{} ({:g} Gb/s)", to_text(signalling), rate_gbps(signalling));
}

// Returns the best that the link could do. A source may name only the width or only the speed.
Signalling best_for(const Inspection& now, const Link& link) {
  if (link.could_be != Signalling{}) return filled_from(link.could_be, link.signalling);
  const Port* a = now.port(link.a);
  const Port* b = now.port(link.b);
  if (!a || !b) return link.signalling;
  return filled_from(
      {std::min(a->supported.width, b->supported.width), std::min(a->supported.speed, b->supported.speed)},
      link.signalling);
}

using DevicePair = std::pair<Guid, Guid>;

DevicePair devices_of(const Link& link) { return std::minmax(link.a.device, link.b.device); }

void check_link(Inspection& now, const Link& link, Signalling best_parallel) {
  const double rate = rate_gbps(link.signalling);
  const Signalling best = best_for(now, link);
  const Link* old = now.saved ? now.saved->link_at(link.a) : nullptr;
  const bool is_below_best = rate < rate_gbps(best);
  const bool has_slowed = old && devices_of(*old) == devices_of(link) && rate < rate_gbps(old->signalling);
  const bool is_below_parallel = rate < rate_gbps(best_parallel);
  const bool is_suspect = is_below_best || has_slowed || is_below_parallel || link.signalling.width == 1;
  if (rate == 0 || !is_suspect) return;
  const Places ends{now.place(link.a), now.place(link.b)};
  if (now.has_reported("port_down", ends[0])) return;
  const std::string runs = fmt::format("The link between {} and {} runs at {}", ends[0].name, ends[1].name,
                                       describe(link.signalling));
  const auto has_one_lane = [](const Port* port) { return port && port->supported.width == 1; };
  if (is_below_best) {
    now.error(kCode, ends, fmt::format("{}, but could be {}.", runs, describe(best)), kFix);
  } else if (has_slowed) {
    now.error(kCode, ends, fmt::format("{}; the saved wiring has {}.", runs, describe(old->signalling)), kFix);
  } else if (is_below_parallel) {
    now.warn(kCode, ends, fmt::format("{}; another between the two runs at {}.", runs, describe(best_parallel)),
             kFix);
  } else if (!has_one_lane(now.port(link.a)) && !has_one_lane(now.port(link.b))) {
    now.warn(kCode, ends, runs + ": one lane, where a cable usually has four.", kFix);
  }
}

void check_links(Inspection& now) {
  std::map<DevicePair, Signalling> fastest;
  for (const Link& link : now.fabric.links) {
    Signalling& best = fastest[devices_of(link)];
    if (rate_gbps(link.signalling) > rate_gbps(best)) best = link.signalling;
  }
  for (const Link& link : now.fabric.links) check_link(now, link, fastest[devices_of(link)]);
}

// Counts the ports that run at each rate, among the active ports of one model on one host.
using Siblings = std::map<double, unsigned>;
using SiblingKey = std::tuple<std::string_view, std::string_view, LinkLayer>;

SiblingKey key_of(const Device& device, const Port& port) {
  return {device.host, device.model, port.link_layer};
}

// A port that is down still reports a rate, which means nothing.
bool has_rate(const Port& port) { return port.state > PortState::kDown && port.rate_gbps > 0; }

bool is_on_spark_cable(const Inspection& now, const Device& device, const Port& port) {
  const Attachment* one = now.attachment(device, port);
  if (!one || now.layout.actual.around(one->connector).size() != 2) return false;
  return std::ranges::all_of(now.layout.actual.around(one->connector),
                             [&](std::size_t end) { return now.layout.connectors[end].size() == 2; });
}

void check_port(Inspection& now, const Device& device, const Port& port, const Siblings& siblings) {
  const Port* old = now.saved_port(device, port);
  const auto [top_rate, at_top] = *siblings.rbegin();
  const bool is_infiniband = now.is_infiniband(device, port);
  const bool is_linked = now.link_at({device.guid, port.number}) != nullptr;
  const bool has_slowed = old && has_rate(*old) && port.rate_gbps < old->rate_gbps * 0.95;
  // Storage networks are often slower on purpose, but they come in pairs.
  const bool is_the_odd_one = is_infiniband && !device.model.empty() && !device.name.empty() && at_top >= 3 &&
                              siblings.size() == 2 && siblings.begin()->second == 1;
  const bool lags = port.rate_gbps < top_rate && (is_the_odd_one || is_on_spark_cable(now, device, port));
  const bool has_one_lane =
      is_infiniband && !is_linked && port.signalling.width == 1 && port.supported.width != 1;
  if (!has_slowed && !lags && !has_one_lane) return;

  Places ends = now.both_ends(device, port);
  if (now.has_reported(kCode, ends[0])) return;
  const std::string runs = fmt::format("{} runs at {:g} Gb/s", with_peer(ends), port.rate_gbps);
  if (const Attachment* one = now.attachment(device, port)) {
    const Members& members = now.layout.actual.around(one->connector);
    append(ends, now.places(members.size() == 2 && !is_infiniband ? members : Members{one->connector}));
  }
  if (has_slowed)
    return now.error(kCode, ends, fmt::format("{}; the saved wiring has {:g}.", runs, old->rate_gbps), kFix);
  now.warn(kCode, ends,
           lags ? fmt::format("{}, while others like it on this host run at {:g}.", runs, top_rate)
                : runs + " on one lane, where a cable usually has four.",
           kFix);
}

}  // namespace

void check_speed(Inspection& now) {
  check_links(now);
  std::map<SiblingKey, Siblings> siblings;
  for (const auto& [device, port] : now.ports) {
    if (has_rate(port)) ++siblings[key_of(device, port)][port.rate_gbps];
  }
  for (const auto& [device, port] : now.ports) {
    if (has_rate(port)) check_port(now, device, port, siblings[key_of(device, port)]);
  }
}

}  // namespace sc::topo
