#include "scwatch/core/links/subnet_managers.hpp"

#include <algorithm>
#include <ranges>

#include "libbase/text/hostlist.hpp"
#include "libcomm/job/job_spec.hpp"

namespace sc {
namespace {

// A new port may be on a subnet whose master has yet to sweep it, which OpenSM does every 10 s.
constexpr Duration kSweepWait = 15s;
// A new manager must sweep, and the ports must ask again, before anyone hears of it.
constexpr Backoff kManagerStarts{15s, 5min};

// What the ports that last heard one master hear now.
struct Hearing {
  bool answers = false;
  std::vector<const Node*> silent_nodes;
};

std::string describe(const pb::SubnetManager& manager) {
  return fmt::format("\"{}\" (GUID {:#018x}, LID {})", manager.host(), manager.guid(), manager.lid());
}

std::map<std::uint64_t, Hearing> hearings_by_master(const std::vector<NodeLinks>& all) {
  std::map<std::uint64_t, Hearing> hearings;
  for (const NodeLinks& links : all) {
    if (!links.node->health().is_up()) continue;
    for (const auto& [name, port] : links.ports) {
      if (!port.reported || !port.report.has_manager()) continue;
      Hearing& hearing = hearings[port.master];
      if (port.report.manager().answers()) {
        hearing.answers = true;
      } else if (hearing.silent_nodes.empty() || hearing.silent_nodes.back() != links.node) {
        hearing.silent_nodes.push_back(links.node);
      }
    }
  }
  return hearings;
}

}  // namespace

// Only a change in a port's report counts, because a node that has not asked lately names the old master.
void SubnetManagers::take(const Node& node, PortWatch& port, const pb::Port& report) {
  const pb::SubnetManager& heard = report.manager();
  const bool had_asked = port.reported && port.report.has_manager();
  if (report.has_manager() == had_asked && (!had_asked || same_message(heard, port.report.manager()))) return;
  context_.agenda.note_change();
  const std::uint64_t former_guid = port.master;
  Subnet& former = subnets_[former_guid];
  if (!heard.answers()) return;

  port.master = heard.guid();
  Subnet& subnet = subnets_[heard.guid()];
  // A node that was out of touch may repeat its old report, or name a master that has come and gone meanwhile.
  const bool names_an_old_master = subnet.superseded && !subnet.lost;
  if (names_an_old_master && former.superseded && !former.lost) return;

  // The first to hear a successor may be a port that knew no master. A port that has kept its link is still on
  // the same subnet, so it shows the move even if the new master is known already.
  const bool is_new = !subnet.master.answers() || subnet.superseded;
  const bool speaks_for_former = is_new || had_asked;
  if (former_guid == 0) {
    if (is_new && !former.lost)
      context_.log(Level::kInfo, node.name(),
                   fmt::format("the master subnet manager is on {}", describe(heard)));
  } else if (former_guid != heard.guid() && former.master.guid() != heard.guid() && speaks_for_former) {
    const pb::SubnetManager last_announced = former.master;
    announce_move(last_announced, heard);
  }
  const bool was_lost = (speaks_for_former && former.lost) || subnet.lost;
  if (speaks_for_former) former.lost = false;
  subnet = {.master = heard};
  if (!was_lost) return;
  former.silent_since = kNever;
  context_.events.add("subnet_manager.up", Level::kInfo, {},
                      fmt::format("the subnet manager on {} answers", describe(heard)));
  // The wait for the next try stands, so that a manager that keeps dying is not started in a tight loop.
  tries_.start_over(tries_.next());
}

// Every earlier master of the subnet is made to name the new one. A port that has slept through a handover is
// then compared with the master that was last announced, and not with the one that it last heard.
void SubnetManagers::announce_move(const pb::SubnetManager& from, const pb::SubnetManager& to) {
  context_.events.add(
      "subnet_manager.moved", Level::kWarning, {},
      fmt::format("the master subnet manager moved from {} to {}", describe(from), describe(to)));
  for (auto& [guid, subnet] : subnets_) {
    if (subnet.master.guid() != from.guid()) continue;
    subnet.master = to;
    subnet.superseded = true;
  }
}

void SubnetManagers::check(const std::vector<NodeLinks>& all) {
  if (subnets_.empty()) return;
  const std::map<std::uint64_t, Hearing> hearings = hearings_by_master(all);
  const bool any_answers = std::ranges::any_of(hearings | std::views::values, &Hearing::answers);
  const bool master_is_silent = std::ranges::any_of(
      hearings, [](const auto& entry) { return entry.first != 0 && !entry.second.answers; });
  // A port that joins after a master has died is taken to be on that master's subnet, so it is no second loss.
  const auto is_silent = [&](std::uint64_t guid) {
    return hearings.contains(guid) && !hearings.at(guid).answers && (guid != 0 || !master_is_silent);
  };
  for (auto& [guid, subnet] : subnets_) {
    if (!is_silent(guid)) subnet.silent_since = kNever;
  }
  for (const auto& [guid, hearing] : hearings) {
    if (!is_silent(guid)) continue;
    Subnet& subnet = subnets_[guid];
    subnet.silent_since = std::min(subnet.silent_since, context_.now());
    // These ports may only be late to hear of a master that others have heard.
    const bool may_be_late = !subnet.lost && any_answers && (guid == 0 || subnet.superseded);
    if (may_be_late && context_.now() < subnet.silent_since + kSweepWait) {
      context_.agenda.wake_at(subnet.silent_since + kSweepWait);
      continue;
    }
    if (!subnet.lost) announce_loss(subnet, hearing.silent_nodes);
    subnet.lost = true;
    start_manager(hearing.silent_nodes);
  }
}

void SubnetManagers::announce_loss(const Subnet& subnet, const std::vector<const Node*>& nodes) {
  Words names;
  for (const Node* node : nodes) names.push_back(node->name());
  const std::string what = subnet.master.answers() ? fmt::format("the subnet manager on {} no longer answers",
                                                                 describe(subnet.master))
                                                   : "no subnet manager answers";
  context_.events.add(
      "subnet_manager.lost", Level::kError, {},
      fmt::format("{} {}, so no InfiniBand port there can become active; {}", what, fold_hostlist(names),
                  context_.config.links.subnet_manager_command.empty()
                      ? "start opensm on one node, or set links.subnet_manager_command"
                      : "trying links.subnet_manager_command"));
}

void SubnetManagers::start_manager(const std::vector<const Node*>& nodes) {
  const Words& command = context_.config.links.subnet_manager_command;
  if (command.empty() || context_.journal.decided().has_stopping()) return;
  if (tries_.has_given_up() || tries_.is_running()) return;
  if (context_.now() < tries_.next()) return context_.agenda.wake_at(tries_.next());
  const std::uint32_t most = std::max(context_.config.watch.retries, 1U);
  if (tries_.count() >= most) {
    tries_.give_up();
    return context_.log(
        Level::kError, {},
        fmt::format("giving up after {} of subnet_manager_command; start a subnet manager by hand",
                    count_of(most, "run")));
  }
  const auto done = [this](bool succeeded) {
    tries_.finish(context_.now(), kManagerStarts);
    if (!succeeded) ++failed_starts_;
  };
  commands_.run(
      {"subnet_manager_command", command, nodes[failed_starts_ % nodes.size()], tries_.begin(most), done});
}

}  // namespace sc
