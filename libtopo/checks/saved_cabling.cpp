// Finds cables that have moved, gone or appeared since a known good fabric was saved.

#include <fmt/core.h>

#include "libtopo/checks/inspection.hpp"
#include "libtopo/checks/recabling.hpp"
#include "libtopo/groups.hpp"
#include "libtopo/names.hpp"

namespace sc::topo {
namespace {

constexpr std::string_view kAuthority = "in the saved wiring";
constexpr std::string_view kIfMeant = "If the change is meant, save the wiring again with --save.";

// Finds the device of `end` in the current fabric, or returns null if it has gone. It also tries the port's
// GUID, because some sources know an adapter only by that.
const Device* device_today(const FabricIndex& now, const FabricIndex& source, LinkEnd end) {
  if (const Device* device = now.device(end.device)) return device;
  const Port* port = source.port(end);
  return port ? now.device(port->guid) : nullptr;
}

// Names the end of a link as the current fabric does, since descriptions change.
CableEnd end_of(const FabricIndex& now, const FabricIndex& source, LinkEnd end) {
  if (const Device* device = device_today(now, source, end)) {
    return {{now.place({device->guid, end.port})}, to_text(device->guid)};
  }
  Place gone = source.place(end);
  const std::string guid = to_text(end.device);
  if (gone.name.find(guid) == std::string::npos) gone.name += " (" + guid + ")";
  return {{gone}, guid};
}

std::vector<Cable> cables_of(const FabricIndex& now, const FabricIndex& source) {
  std::vector<Cable> cables;
  cables.reserve(source.fabric.links.size());
  for (const Link& link : source.fabric.links) {
    cables.push_back({end_of(now, source, link.a), end_of(now, source, link.b)});
  }
  return cables;
}

bool is_up(const FabricIndex& now, const CableEnd& end) {
  const LinkEnd where = *end.places.front().port;
  const Port* port = now.port(where);
  return now.link_at(where) || (port && port->state > PortState::kDown);
}

bool is_present(const FabricIndex& now, const CableEnd& end) {
  return now.device(end.places.front().port->device);
}

void report_lost(Inspection& now, const std::vector<const Cable*>& lost) {
  Places remaining;
  Places gone;
  std::set<std::string_view> devices;
  for (const Cable* cable : lost) {
    for (const CableEnd* end : {&cable->a, &cable->b}) {
      if (is_present(now, *end)) {
        append(remaining, end->places);
      } else if (!devices.contains(end->owner)) {
        devices.insert(end->owner);
        append(gone, end->places);
      }
    }
  }
  Places all = remaining;
  append(all, gone);
  now.explain(all);
  if (lost.size() == 1) {
    return now.error("port_down", all,
                     fmt::format("The saved wiring has a link between {} and {}, which is gone.",
                                 lost[0]->a.name(), lost[0]->b.name()),
                     fmt::format("Plug the cable in at both ends, and see that both have power. {}", kIfMeant));
  }
  now.error("device_missing", all,
            fmt::format("{} and {} of the saved wiring are gone, with {}.", count_of(gone.size(), "device"),
                        count_of(lost.size(), "link"), listed(gone)),
            fmt::format("Check the power and the cables{}. {}",
                        remaining.empty() ? "" : " of what was plugged into " + listed(remaining), kIfMeant));
}

// Reports the links that have gone. Those that meet at a missing device are one fault, such as a switch without
// power.
void find_lost(Inspection& now, const std::vector<Cable>& wanted) {
  std::vector<const Cable*> lost;
  for (const Cable& cable : wanted) {
    const auto is_settled = [&](const CableEnd& end) {
      return is_up(now, end) || now.is_explained(end.places[0]);
    };
    if (!is_settled(cable.a) && !is_settled(cable.b)) lost.push_back(&cable);
  }
  Groups groups(lost.size());
  for (std::size_t i = 0; i < lost.size(); ++i) {
    for (const CableEnd* end : {&lost[i]->a, &lost[i]->b}) {
      if (!is_present(now, *end)) groups.join_by_key(i, end->owner);
    }
  }
  for (const Members& group : groups.all()) {
    std::vector<const Cable*> together;
    for (const auto member : group) together.push_back(lost[member]);
    report_lost(now, together);
  }
}

// Takes out of `actual` each cable that is new, or that leads to a device which replaces a missing one.
void take_new(Inspection& now, const std::vector<Cable>& wanted, std::vector<Cable>& actual) {
  const Peers peers = peers_in(wanted);
  std::set<std::string_view> owners;
  for (const auto& [a, b] : wanted) owners.insert({a.owner, b.owner});
  const auto is_replacement = [&](const CableEnd& kept, const CableEnd& fresh) {
    const auto old = peers.find(kept.name());
    return old != peers.end() && kept.places[0].port && !owners.contains(fresh.owner) &&
           !is_present(now, *old->second);
  };
  std::erase_if(actual, [&](const Cable& cable) {
    const auto& [a, b] = cable;
    const bool is_new = !peers.contains(a.name()) && !peers.contains(b.name());
    if (!is_new && !is_replacement(a, b) && !is_replacement(b, a)) return false;
    now.warn("link_added", {a.places[0], b.places[0]},
             fmt::format("The link between {} and {} is not in the saved wiring{}.", a.name(), b.name(),
                         is_new ? "" : ", which has another device at one end"),
             kIfMeant);
    return true;
  });
}

void compare_infiniband(Inspection& now, const FabricIndex& saved) {
  if (saved.fabric.links.empty()) return;
  std::vector<Cable> wanted = cables_of(now, saved);
  std::vector<Cable> actual = cables_of(now, now);
  if (actual.empty()) {
    // Nothing was discovered, so only the cables of this input's own ports can be missed.
    std::erase_if(wanted,
                  [&](const Cable& cable) { return !is_present(now, cable.a) && !is_present(now, cable.b); });
  }
  take_new(now, wanted, actual);
  report_moves(now, wanted, actual, kAuthority);
  find_lost(now, wanted);
}

void find_lost_hosts(Inspection& now, const FabricIndex& saved) {
  std::set<std::string_view> hosts;
  for (const Host& host : now.fabric.hosts) hosts.insert(host.name);
  std::map<std::string_view, Places> lost;
  for (const auto& [where, old] : saved.layout.by_name) {
    const bool is_shown =
        hosts.contains(where.host) ? !now.layout.by_name.empty() : now.fabric.is_whole_cluster;
    if (!is_shown || old->is_down() || now.layout.find(where) || now.is_explained(place_of(*old))) continue;
    lost[where.host].push_back(place_of(*old));
  }
  for (auto& [host, places] : lost) {
    const std::string names = listed(places);
    for (const Place& one : Places(places)) append(places, saved.both_ends(*saved.layout.find(*one.interface)));
    now.explain(places);
    now.error("device_missing", places,
              fmt::format("The saved wiring has {}, which cannot be found now.", names),
              fmt::format("Check the cables, and the driver in `dmesg`. {}", kIfMeant));
  }
}

void compare_ethernet(Inspection& now, const FabricIndex& saved) {
  const auto tells_nothing = [&](const CableEnd& end) {
    const Attachment* one = now.layout.find(*end.places[0].interface);
    return one && (one->is_infiniband() || one->is_down() || now.is_explained(end.places[0]));
  };
  const std::vector<Cable> wanted = direct_cables(saved, saved.layout.actual);
  std::vector<Cable> actual = direct_cables(now, now.layout.actual);
  std::erase_if(actual, [&](const Cable& cable) {
    // Two hosts that are left on a switch look like a cable.
    const Attachment* old = saved.layout.find(*cable.a.places[0].interface);
    return tells_nothing(cable.a) || tells_nothing(cable.b) ||
           (old && saved.layout.actual.around(old->connector).size() > 2);
  });
  if (!saved.layout.by_name.empty()) take_new(now, wanted, actual);
  report_moves(now, wanted, actual, kAuthority);
  find_lost_hosts(now, saved);
}

}  // namespace

void compare_cabling(Inspection& now) {
  if (!now.saved) return;
  compare_infiniband(now, *now.saved);
  compare_ethernet(now, *now.saved);
}

}  // namespace sc::topo
