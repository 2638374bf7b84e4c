// Finds out whether the InfiniBand subnet manager is absent, has died or has moved.
#include <algorithm>

#include <fmt/core.h>

#include "libtopo/checks/inspection.hpp"
#include "libtopo/names.hpp"

namespace sc::topo {
namespace {

constexpr const char* kStartOne =
    "Start one on a host of this subnet (`sudo systemctl enable --now opensm`), or enable the one in a managed "
    "switch.";

// The InfiniBand ports that have a link, sorted by what they show of a subnet manager.
struct PortsByManager {
  Places waiting;
  Places unanswered;
  Places active;
  Places without_lid;
  std::optional<unsigned> silent_lid;
  std::set<unsigned> manager_lids;
  bool any_tells = false;  // Whether any port shows, by its state or its kind, if it needs a manager.
  bool any_answered = false;
  bool any_has_lid = false;

  void add(const Inspection& now, const Device& device, const Port& port) {
    const bool is_waiting = port.state == PortState::kInit || port.state == PortState::kArmed;
    const Attachment* one = now.attachment(device, port);
    any_tells |= port.state != PortState::kUnknown || (one && !one->is_infiniband());
    any_answered |= port.manager_answers == true;
    any_has_lid |= port.lid.value_or(0) != 0;
    if (is_waiting && (now.is_infiniband(device, port) || port.link_layer == LinkLayer::kUnknown)) {
      waiting.push_back(now.place(device, port));
    }
    if (device.kind != Device::Kind::kAdapter || !now.is_infiniband(device, port)) return;
    if (port.state == PortState::kUnknown && port.lid == 0U) without_lid.push_back(now.place(device, port));
    if (port.state != PortState::kActive) return;
    if (now.fabric.manager_was_sought) active.push_back(now.place(device, port));
    if (port.manager_lid) manager_lids.insert(*port.manager_lid);
    if (port.manager_answers != false) return;
    unanswered.push_back(now.place(device, port));
    if (port.manager_lid) silent_lid = port.manager_lid;
  }
};

const SubnetManager* find_master(const Fabric& fabric) {
  const auto found = std::ranges::find(fabric.managers, "master", &SubnetManager::state);
  return found == fabric.managers.end() ? nullptr : &*found;
}

std::string name_of(const SubnetManager& manager) {
  return manager.host.empty() ? to_text(manager.guid) : manager.host;
}

Places with_peers(const Inspection& now, Places places) {
  for (const Place& one : Places(places)) {
    if (const Link* link = now.link_at(*one.port)) append(places, {now.place(link->a), now.place(link->b)});
  }
  return places;
}

void report_dead(Inspection& now, const PortsByManager& seen) {
  const Places& ports = seen.unanswered.empty() ? seen.active : seen.unanswered;
  const std::string where = seen.silent_lid ? fmt::format(" at LID {}", *seen.silent_lid) : "";
  Places all = ports;
  append(all, seen.waiting);
  now.error(
      "no_subnet_manager", with_peers(now, all),
      fmt::format("The subnet manager{} has died: it does not answer {}. Active ports stay active, but new "
                  "connections may fail, and a port that restarts will not come back.",
                  where, listed(ports)),
      kStartOne);
  now.explain(all);
}

void report_waiting(Inspection& now, const Places& ports, std::string_view evidence) {
  const SubnetManager* master = find_master(now.fabric);
  const std::string names = listed(ports);
  now.explain(ports);
  if (!master) {
    return now.error(
        "no_subnet_manager", with_peers(now, ports),
        fmt::format("No subnet manager has set up {}: {}. Even a single cable needs one.", names, evidence),
        kStartOne);
  }
  now.error(
      "no_subnet_manager", with_peers(now, ports),
      fmt::format("The subnet manager on {} has not set up {}: {}.", name_of(*master), names, evidence),
      "Check again in a minute, and read the manager's log. Ports that no cable joins to its subnet need a "
      "manager of their own: `sudo opensm -B -g PORT_GUID`.");
}

// Reports that none of the managers that answered is the master. sminfo can be sent to a standby on purpose, so
// this is an error only for an inactive manager, or for the one that the ports rely on.
void report_no_master(Inspection& now, const PortsByManager& seen) {
  for (const SubnetManager& manager : now.fabric.managers) {
    if (manager.state != "inactive" && !seen.manager_lids.contains(manager.lid)) continue;
    Places places = with_peers(now, seen.active);
    places.push_back({name_of(manager)});
    return now.error("no_subnet_manager", places,
                     fmt::format("No subnet manager is the master: the one on {}, at LID {}, is {}.",
                                 name_of(manager), manager.lid, manager.state),
                     fmt::format("Check again in a minute, in case it is taking over. {}", kStartOne));
  }
  now.not_checked("Whether a subnet manager is the master: those that answered are not.");
}

void compare_masters(Inspection& now, const Fabric& saved) {
  const SubnetManager* master = find_master(now.fabric);
  if (!master) return;
  for (const SubnetManager& old : saved.managers) {
    const auto is_still_master = [&](const SubnetManager& one) {
      return one.guid == old.guid && one.state == "master";
    };
    if (old.state != "master" || std::ranges::any_of(now.fabric.managers, is_still_master)) continue;
    now.warn(
        "subnet_manager_moved", {{name_of(*master)}, {name_of(old)}},
        fmt::format("The master subnet manager runs on {}; when the wiring was saved it ran on {}.",
                    name_of(*master), name_of(old)),
        fmt::format("Find out why the one on {} stopped, or save the wiring again with --save.", name_of(old)));
  }
}

}  // namespace

void check_manager(Inspection& now) {
  PortsByManager seen;
  for (const auto& [device, port] : now.ports) seen.add(now, device, port);
  const bool none_found = now.fabric.managers.empty() && !seen.any_answered;
  if (!seen.unanswered.empty() || (none_found && !seen.active.empty())) {
    report_dead(now, seen);
  } else if (!seen.waiting.empty()) {
    report_waiting(now, seen.waiting, "the link is up, but the state is Initializing or Armed, not Active");
  } else if (none_found && !seen.any_has_lid && !seen.without_lid.empty() && !now.fabric.links.empty()) {
    report_waiting(now, seen.without_lid, "every LID is 0");
  } else if (none_found && now.fabric.manager_was_sought && !seen.any_tells) {
    now.error("no_subnet_manager", {{"the subnet"}},
              "No subnet manager answered the query: none runs, or it has died.", kStartOne);
  } else if (!now.fabric.managers.empty() && !find_master(now.fabric)) {
    report_no_master(now, seen);
  }
  if (now.saved) compare_masters(now, now.saved->fabric);
}

}  // namespace sc::topo
