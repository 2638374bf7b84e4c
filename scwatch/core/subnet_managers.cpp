#include "scwatch/core/subnet_managers.hpp"

#include <algorithm>
#include <ranges>

#include "libbase/text/hostlist.hpp"
#include "libbase/time/backoff.hpp"
#include "libcomm/job/job_spec.hpp"
#include "scwatch/core/site_commands.hpp"

namespace sc {
namespace {

// A new port may be on a subnet whose master has yet to sweep, which OpenSM does every 10 s.
constexpr Duration kSweepWait = 15s;
// A new manager must sweep, and the ports must ask again, before anyone hears of it.
constexpr Backoff kRescues{15s, 5min};

// What the ports that last heard one master hear now.
struct Hearing {
  bool answers = false;
  Words silent_nodes;
};

std::string describe(const pb::SubnetManager& manager) {
  return fmt::format("\"{}\" (GUID {:#018x}, LID {})", manager.host(), manager.guid(), manager.lid());
}

std::map<std::uint64_t, Hearing> listen(const Cluster& cluster) {
  std::map<std::uint64_t, Hearing> hearings;
  for (const Node& node : cluster.nodes) {
    if (node.health.state() != NodeHealth::State::kUp) continue;
    for (const PortWatch& port : node.ports | std::views::values) {
      if (!port.reported || !port.report.has_manager()) continue;
      Hearing& hearing = hearings[port.master];
      if (port.report.manager().answers()) {
        hearing.answers = true;
      } else if (hearing.silent_nodes.empty() || hearing.silent_nodes.back() != node.name()) {
        hearing.silent_nodes.push_back(node.name());
      }
    }
  }
  return hearings;
}

void announce_loss(Cluster& cluster, const Subnet& subnet, const Words& nodes) {
  const std::string what = subnet.master.answers() ? fmt::format("the subnet manager on {} no longer answers",
                                                                 describe(subnet.master))
                                                   : "no subnet manager answers";
  cluster.add_event(
      "subnet_manager.lost", Level::kError, {},
      fmt::format("{} {}, so no InfiniBand port there can become active; {}", what, fold_hostlist(nodes),
                  cluster.config.links.subnet_manager_command.empty()
                      ? "start opensm on one node, or set links.subnet_manager_command"
                      : "trying links.subnet_manager_command"));
}

void rescue(Cluster& cluster, const Words& nodes) {
  ManagerRescue& state = cluster.manager_rescue;
  if (cluster.config.links.subnet_manager_command.empty() || cluster.record.has_stopping()) return;
  if (state.given_up || state.tries.running || !cluster.is_due(state.tries.next)) return;
  const std::uint32_t most = std::max(cluster.config.watch.retries, 1U);
  if (state.tries.count >= most) {
    state.given_up = true;
    return cluster.log(
        Level::kError, {},
        fmt::format("giving up after {} of subnet_manager_command; start a subnet manager by hand",
                    count_of(most, "run")));
  }
  state.tries.running = true;
  run_site_command(cluster, SiteCommand::Kind::kSubnetManager,
                   &cluster.node(nodes[state.failures % nodes.size()]),
                   fmt::format("try {} of {}", ++state.tries.count, most));
}

// Every earlier master of the subnet is made to name the new one. So a port that has slept through a handover
// is compared with the master that we last told of, and not with the one that it last heard.
void announce_move(Cluster& cluster, const pb::SubnetManager& from, const pb::SubnetManager& to) {
  cluster.add_event("subnet_manager.moved", Level::kWarning, {},
                    fmt::format("the master subnet manager moved from {} to {}", describe(from), describe(to)));
  for (Subnet& subnet : cluster.subnets | std::views::values) {
    if (subnet.master.guid() != from.guid()) continue;
    subnet.master = to;
    subnet.succeeded = true;
  }
}

}  // namespace

// Only a change is news: a node that has not asked lately still names the old master.
void take_manager(Cluster& cluster, const Node& node, PortWatch& port, const pb::Port& report) {
  const pb::SubnetManager& heard = report.manager();
  const bool had_verdict = port.reported && port.report.has_manager();
  if (report.has_manager() == had_verdict && (!had_verdict || same_message(heard, port.report.manager())))
    return;
  cluster.changed = true;
  Subnet& former = cluster.subnets[port.master];
  if (!heard.answers()) return;

  const std::uint64_t former_guid = std::exchange(port.master, heard.guid());
  Subnet& subnet = cluster.subnets[heard.guid()];
  // The same old report, from a node that was out of touch.
  if (subnet.succeeded && !subnet.lost && former_guid == heard.guid()) return;
  const bool is_new = !subnet.master.answers() || subnet.succeeded;
  const pb::SubnetManager latest = former.master;
  // A port that is behind may name a master that has come and gone meanwhile.
  if (former.succeeded && subnet.succeeded && !former.lost && !subnet.lost) return;
  // A port that knew no master may be the first to hear the successor. One that has kept its link is still on
  // the same subnet, so it shows the move all the same.
  const bool shows_a_move = latest.guid() != heard.guid() && (is_new || had_verdict);
  if (former_guid == 0) {
    if (is_new && !former.lost) {
      cluster.log(Level::kInfo, node.name(),
                  fmt::format("the master subnet manager is on {}", describe(heard)));
    }
  } else if (former_guid != heard.guid() && shows_a_move) {
    announce_move(cluster, latest, heard);
  }
  // A port that has only just joined a known master says nothing of those that have none.
  const bool was_lost = ((is_new || had_verdict) && std::exchange(former.lost, false)) || subnet.lost;
  subnet = {.master = heard};
  if (!was_lost) return;
  former.silent_since = kNever;
  cluster.add_event("subnet_manager.up", Level::kInfo, {},
                    fmt::format("the subnet manager on {} answers", describe(heard)));
  // The wait stands, so that a manager that keeps dying is not started in a tight loop.
  cluster.manager_rescue.tries.count = 0;
  cluster.manager_rescue.given_up = false;
}

void watch_subnet_managers(Cluster& cluster) {
  if (cluster.subnets.empty()) return;
  const std::map<std::uint64_t, Hearing> hearings = listen(cluster);
  const bool any_answers = std::ranges::any_of(hearings | std::views::values, &Hearing::answers);
  const bool master_is_silent = std::ranges::any_of(
      hearings, [](const auto& entry) { return entry.first != 0 && !entry.second.answers; });
  // A port that joins after a master has died is taken to be on its subnet, and has no silence of its own.
  const auto is_silent = [&](std::uint64_t guid) {
    return hearings.contains(guid) && !hearings.at(guid).answers && (guid != 0 || !master_is_silent);
  };
  for (auto& [guid, subnet] : cluster.subnets) {
    if (!is_silent(guid)) subnet.silent_since = kNever;
  }
  for (const auto& [guid, hearing] : hearings) {
    if (!is_silent(guid)) continue;
    Subnet& subnet = cluster.subnets[guid];
    subnet.silent_since = std::min(subnet.silent_since, cluster.now.time);
    // These ports may only be late to hear of a master that others have heard.
    const bool may_be_late = any_answers && (guid == 0 || subnet.succeeded);
    if (!subnet.lost && may_be_late && !cluster.is_due(subnet.silent_since + kSweepWait)) continue;
    if (!std::exchange(subnet.lost, true)) announce_loss(cluster, subnet, hearing.silent_nodes);
    rescue(cluster, hearing.silent_nodes);
  }
}

void on_manager_command_done(Cluster& cluster, bool succeeded) {
  ManagerRescue& state = cluster.manager_rescue;
  state.tries.running = false;
  state.tries.next = cluster.now.time + kRescues.delay(std::max(state.tries.count, 1U) - 1);
  if (!succeeded) ++state.failures;
}

bool waits_for_manager(const pb::Port& port) {
  return port.infiniband() && (port.state() == "init" || port.state() == "armed");
}

}  // namespace sc
