// The faults that split the cluster in two, with the leader on one side and the store on the other. They aim at
// the short time in which a leader that has been replaced does not know it. Faults at random would seldom hit
// that.
#include <algorithm>

#include "libbase/text/text.hpp"
#include "tests/sim/scenario.hpp"

namespace sc::sim {

// Nothing gets out from the leader's side. What goes in is held up too, or else comes late.
void Scenario::set_split(Parts side) {
  split_.side = std::move(side);
  world_.trace("", "the leader's side of the split is [{}]",
               join(Words(split_.side.begin(), split_.side.end()), " "));
  for (const Wire& wire : std::exchange(split_.lagging, {})) wire.cable->lag.at(wire.direction) = 0s;
  const Parts rest = cluster_.all_but(split_.side);
  Wires severed = cluster_.wires(split_.side, rest);
  for (const Wire& wire : cluster_.wires(rest, split_.side)) {
    const bool lags = split_.lag > 0s && world_.chance(50);
    (lags ? split_.lagging : severed).push_back(wire);
    if (lags) wire.cable->lag.at(wire.direction) = split_.lag;
  }
  cut(severed);
  mend(std::exchange(split_.severed, severed));
}

void Scenario::begin_split(unsigned percent_of_nodes) {
  WatchHost* leader = cluster_.leader();
  if (leader == nullptr || !split_.side.empty()) return;
  Parts side{leader->name()};
  for (const NodeHost& node : nodes_) {
    if (world_.chance(percent_of_nodes)) side.insert(node.name());
  }
  const auto trouble_nodes = [this](bool begins) {
    for (const NodeHost& node : nodes_) referee_.on_trouble(node.name(), begins);
  };
  trouble_nodes(true);
  for_a_while(
      "scwatch", "the cluster is split", [&] { set_split(side); },
      [this, trouble_nodes] {
        trouble_nodes(false);
        set_split({});
        split_ = {};
      });
}

void Scenario::split(NodeHost& /*node*/) { begin_split(40); }

// The successor starts a job, which the replaced leader never hears of. Its ranks succeed while scored is down,
// and so leave nothing but an exit record.
void Scenario::split_before_submit(NodeHost& node) {
  begin_split(0);
  submit(node);
  split_.after_takeover = [this] {
    for (NodeHost& each : nodes_) {
      for (auto& [id, attempt] : each.keepers) attempt.exit_ranks(0);
    }
    move_nodes(true);
  };
}

// The answers to the leader's last proofs are still on their way when the split begins.
void Scenario::split_with_late_answers(NodeHost& /*node*/) {
  WatchHost* leader = cluster_.leader();
  if (leader == nullptr || !split_.side.empty()) return;
  const Duration lag = timeout() / 2 + world_.up_to(timeout() / 4);
  const Wires inward = cluster_.wires(cluster_.all_but({}), {leader->name()});
  const auto set_lag = [inward](Duration length) {
    for (const Wire& wire : inward) wire.cable->lag.at(wire.direction) = length;
  };
  world_.trace(leader->name(), "FAULT: all that it is sent comes {} ms late", lag / 1ms);
  set_lag(lag);
  inject_after(world_.up_to(timeout() / 8), [this, lag, set_lag] {
    set_lag(0s);
    split_.lag = lag;
    begin_split(40);
  });
}

// The split begins as the leader launches a job, and the user cancels that job at the successor.
void Scenario::split_at_launch(NodeHost& /*node*/) {
  pb::JobSpec spec = draw_job();
  spec.set_nodes(1);
  spec.clear_max_nodes();
  submit_job(spec);
  at_next_commit_ = [this] {
    begin_split(0);
    pb::Request request;
    request.mutable_control_job()->set_job(jobs_);
    request.mutable_control_job()->set_verb(pb::Request::ControlJob::CANCEL);
    user_.ask(request);
  };
}

// Moves the nodes over to the replaced leader. A restart makes them forget the new term.
void Scenario::move_nodes(bool restarts) {
  Parts side = split_.side;
  for (NodeHost& node : nodes_) {
    side.insert(node.name());
    if (restarts) node.kill_daemon();
    inject_after(10ms, [&node] { node.start_daemon(); });
  }
  set_split(side);
}

// Does the same with the remaining standby, if there is one, or else with the nodes.
void Scenario::change_sides() {
  Parts side = split_.side;
  const bool restarts = world_.chance(50);
  const auto standby = std::ranges::find_if(watchers_, [&](const WatchHost& watcher) {
    return !side.contains(watcher.name()) && watcher.name() != cluster_.etcd.record().leader();
  });
  if (standby == watchers_.end() || world_.chance(50)) return move_nodes(restarts);
  side.insert(standby->name());
  if (restarts) standby->crash();
  standby->start();
  set_split(side);
}

void Scenario::on_takeover() {
  ++takeovers_;
  took_over_at_ = world_.now();
  referee_.on_trouble("scwatch", true);
  referee_.on_trouble("scwatch", false);
  if (split_.side.empty()) return maybe_inject_soon();
  Callback sequel = std::exchange(split_.after_takeover, {});
  if (!sequel && world_.chance(30)) return;
  const Duration delay = !sequel && world_.chance(30) ? 0s : world_.up_to(timeout() / 3);
  inject_after(delay, [this, sequel = std::move(sequel)] {
    if (split_.side.empty()) return;
    if (sequel) return sequel();
    change_sides();
  });
}

}  // namespace sc::sim
