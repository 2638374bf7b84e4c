#include "scwatch/core/liveness.hpp"

#include <algorithm>
#include <ranges>

#include "libbase/text/hostlist.hpp"
#include "libcomm/proto/state_names.hpp"
#include "scwatch/core/run_time.hpp"

namespace sc {
namespace {

std::string evidence(const Node& node, Duration timeout) {
  const std::string silence = format_duration(timeout);
  switch (node.health.cause()) {
    case pb::DAEMON_EXITED:
      return fmt::format("its host closed the connection, and scored was not back within {}", silence);
    case pb::DAEMON_HUNG:
      return fmt::format(
          "{}, but scored was silent for {}",
          node.health.probe_result() == ProbeResult::kPulseRead ? "its NIC answers a read" : "its host answers",
          silence);
    default: break;
  }
  if (node.health.is_deaf())
    return fmt::format("its heartbeats arrive, but no answer reached it for {}", silence);
  if (node.health.probe_result() == ProbeResult::kPulseMoved) {
    return fmt::format("its NIC shows that scored's loop runs, but no heartbeat came for {}", silence);
  }
  if (node.paths.empty()) return "it has not connected since the watcher started";
  return fmt::format("nothing came from its host for {}", silence);
}

void mark_lost(Cluster& cluster, Node& node) {
  const pb::LossCause cause = node.health.cause();
  node.record.set_state(pb::LOST);
  node.record.set_cause(cause);
  node.record.set_loss(fmt::format("{} was lost ({}: {})", node.name(), name_of(cause),
                                   evidence(node, cluster.config.watch.timeout)));
  node.loss_is_new = true;
  cluster.save(node);
  cluster.add_event("node.lost", Level::kError, node.name(), node.record.loss()).set_cause(cause);
}

// Nodes fall silent up to a heartbeat apart, so those that are only suspect yet count too. A host that still
// answers has not vanished: it shows that our own cable works.
void doubt_a_mass_loss(Cluster& cluster) {
  std::vector<Node*> vanished;
  std::size_t present = 0;
  for (Node& node : cluster.nodes) {
    const bool just_lost = node.health.is_lost() && !node.paths.empty() &&
                           cluster.now.time - node.health.lost_at() <= cluster.config.watch.timeout;
    const bool is_new = node.health.is_lost() && node.loss_is_new;
    if (!just_lost && !is_new && !node.health.is_watched()) continue;
    ++present;
    const bool silent = node.health.is_lost() || node.health.is_suspect();
    if (silent && node.health.cause() == pb::UNREACHABLE) vanished.push_back(&node);
  }
  if (vanished.size() < 2 || vanished.size() * 2 <= present) return;
  const Duration wait = cluster.config.watch.patience * kDoubtFactor;
  Words names;
  for (Node* node : vanished) {
    if (node->record.doubted()) continue;
    node->doubted_until = cluster.now.time + cluster.config.watch.timeout + wait;
    node->record.set_doubted(true);
    cluster.save(*node);
    names.push_back(node->name());
  }
  if (names.empty()) return;
  cluster.log(
      Level::kError, {},
      fmt::format("{} of {} nodes vanished at once ({}), so the fault may be this host's own network: running "
                  "no site command, and moving no job, for {}",
                  vanished.size(), present, fold_hostlist(names), format_duration(wait)));
}

void check_paths(Cluster& cluster, Node& node) {
  if (node.paths.size() < 2 || node.health.state() != NodeHealth::State::kUp || node.health.is_suspect())
    return;
  for (auto& [label, path] : node.paths) {
    if (!path.up || !cluster.is_due(path.heard + cluster.config.watch.timeout)) continue;
    path.up = false;
    cluster.add_event(
        "link.down", Level::kWarning, node.name(),
        fmt::format("{}'s path to the watcher at {} has been silent for {}; another still answers", node.name(),
                    label, format_duration(cluster.now.time - path.heard)));
  }
}

void end_doubt(Cluster& cluster, Node& node) {
  if (!node.record.doubted()) return;
  node.record.set_doubted(false);
  node.doubted_until = {};
  cluster.save(node);
}

void clear_loss(Node& node, pb::NodeState state) {
  node.record.set_state(state);
  node.record.clear_cause();
  node.record.clear_loss();
  node.loss_is_new = false;
  node.given_up = false;
  node.revive = {.running = node.revive.running};
  node.fence = {.running = node.fence.running};
}

}  // namespace

bool is_timely(const Cluster& cluster, const pb::Heartbeat& beat) {
  return beat.seen_run() == cluster.run &&
         cluster.now.time - from_stamp(beat.seen_stamp()) < cluster.config.watch.timeout;
}

void mark_alive(Cluster& cluster, Node& node) {
  const NodeHealth before = node.health;
  node.health.on_round_trip(cluster.now.time);
  end_doubt(cluster, node);
  cluster.changed = cluster.changed || before.is_suspect();
  if (before.state() == NodeHealth::State::kUp) return;
  // Its other paths get a fresh timeout to come back in.
  for (auto& path : node.paths | std::views::values) path.heard = cluster.now.time;
  clear_loss(node, pb::UP);
  cluster.save(node);
  cluster.add_event("node.up", Level::kInfo, node.name(),
                    before.is_lost()
                        ? fmt::format("{} is back, {} after it was lost", node.name(),
                                      format_duration(cluster.now.time - before.lost_at()))
                        : fmt::format("{} is up, with {}", node.name(), count_of(node.slots(), "slot")));
}

void mark_left(Cluster& cluster, Node& node) {
  if (node.health.state() == NodeHealth::State::kAbsent) return;
  constexpr Duration kExitWait = 5s;
  node.health.on_left();
  node.exit_awaited_until = cluster.now.time + kExitWait;
  end_doubt(cluster, node);
  clear_loss(node, pb::ABSENT);
  cluster.save(node);
  cluster.add_event("node.absent", Level::kInfo, node.name(),
                    fmt::format("{} has left: its scored was stopped", node.name()));
}

void mark_path_heard(Cluster& cluster, const Node& node, const std::string& label, NodePath& path) {
  path.heard = cluster.now.time;
  if (std::exchange(path.up, true)) return;
  cluster.add_event("link.up", Level::kInfo, node.name(),
                    fmt::format("{}'s path to the watcher at {} answers again", node.name(), label));
}

void check_nodes(Cluster& cluster) {
  bool any_lost = false;
  for (Node& node : cluster.nodes) {
    const auto verdict = node.health.on_timer(cluster.now.time);
    if (verdict == NodeHealth::Verdict::kLost) mark_lost(cluster, node);
    any_lost = any_lost || verdict == NodeHealth::Verdict::kLost;
    for (const auto& path : node.paths | std::views::values) {
      if (verdict == NodeHealth::Verdict::kProbe && path.peer)
        cluster.effects.emplace_back(watch_effect::Probe{*path.peer});
    }
    cluster.is_due(node.health.next_deadline());
    check_paths(cluster, node);
  }
  if (any_lost) doubt_a_mass_loss(cluster);
}

void forgive_stall(Cluster& cluster, Duration stall) {
  for (Node& node : cluster.nodes) {
    node.health.give_back(stall, cluster.now.time);
    // Or a second claim to its name would pass for a reboot.
    node.stamp_heard = std::min(node.stamp_heard + stall, cluster.now.time);
    for (auto& path : node.paths | std::views::values)
      path.heard = std::min(path.heard + stall, cluster.now.time);
  }
  // A look at every job here would itself make the next message late.
  cluster.owed_to_owners += stall;
  discount_stall(cluster, stall);
  if (stall >= cluster.config.watch.timeout / 2) {
    cluster.log(
        Level::kWarning, {},
        fmt::format("this watcher did not run for {}; the nodes get that time back", format_duration(stall)));
  }
}

}  // namespace sc
