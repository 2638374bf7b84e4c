// The part of Node that follows it as it comes up, falls silent, is lost and leaves.
#include <utility>

#include "libbase/text/units.hpp"
#include "libcomm/proto/state_names.hpp"
#include "scwatch/core/nodes/node.hpp"

namespace sc {
namespace {

constexpr Duration kExitWait = 5s;

std::string evidence_of_loss(const Context& context, const Node& node) {
  const NodeHealth& health = node.health();
  const std::string silence = format_duration(context.timeout());
  if (health.cause() == pb::DAEMON_EXITED)
    return fmt::format("its host closed the connection, and scored was not back within {}", silence);
  if (health.cause() == pb::DAEMON_HUNG) {
    return fmt::format(
        "{}, but scored was silent for {}",
        health.probe_result() == ProbeResult::kPulseRead ? "its NIC answers a read" : "its host answers",
        silence);
  }
  if (health.is_deaf()) return fmt::format("its heartbeats arrive, but no answer reached it for {}", silence);
  if (health.probe_result() == ProbeResult::kPulseMoved)
    return fmt::format("its NIC shows that scored's loop runs, but no heartbeat came for {}", silence);
  if (node.paths().all().empty()) {
    return context.mandate.is_elected() ? "nothing has come from it since this watcher took over"
                                        : "it has not connected since the watcher started";
  }
  return fmt::format("nothing came from its host for {}", silence);
}

}  // namespace

bool is_timely(const Context& context, const pb::Heartbeat& heartbeat) {
  return heartbeat.seen_run() == context.run_id &&
         context.now() - from_stamp(heartbeat.seen_stamp()) < context.timeout();
}

void Node::take_presence(const pb::Heartbeat& heartbeat) {
  context_.agenda.update(leaving_, heartbeat.presence() != pb::Heartbeat::STAYING);
  if (heartbeat.presence() == pb::Heartbeat::LEFT) return on_left();
  // A job may be waiting for the node to be above suspicion again.
  if (health_.is_suspect()) context_.agenda.note_change();
  health_.on_heartbeat(context_.now());

  const bool closes_round_trip = is_timely(context_, heartbeat) && heartbeat.seen_stamp() > echoed_stamp_;
  if (!closes_round_trip) return;
  echoed_stamp_ = heartbeat.seen_stamp();
  if (fence_ended_ && from_stamp(echoed_stamp_) > *fence_ended_) context_.agenda.update(fence_ended_, {});
  note_twin();
  on_round_trip();
}

void Node::on_round_trip() {
  const NodeHealth before = health_;
  health_.on_round_trip(context_.now());
  end_doubt();
  if (record_.declared_dead()) edit().clear_declared_dead();
  if (before.is_up()) return;
  if (!before.is_watched()) note_return();
  // The node's other paths get a whole timeout in which to come back.
  paths_.give_back(Duration::max());
  clear_loss(pb::UP);
  // A node that was up all through a takeover is no news.
  const bool was_up_all_along = inherited_boot_id_ == boot_id_ && before.is_watched();
  inherited_boot_id_.clear();
  if (was_up_all_along) return;
  add_event("node.up", Level::kInfo,
            before.is_lost() ? fmt::format("{} is back, {} after it was lost", name(),
                                           format_duration(context_.now() - before.lost_at()))
                             : fmt::format("{} is up, with {}", name(), count_of(slots(), "slot")));
}

void Node::on_left() {
  if (health_.is_absent()) return;
  exit_awaited_until_ = context_.now() + kExitWait;
  end_doubt();
  make_absent();
  add_event("node.absent", Level::kInfo, fmt::format("{} has left: its scored was stopped", name()));
}

void Node::make_absent() {
  health_.on_left();
  clear_loss(pb::ABSENT);
}

void Node::inherit(std::vector<PeerId> connections, bool was_closed) {
  inherited_peers_ = std::move(connections);
  if (was_closed && inherited_peers_.empty()) health_.on_connection_closed_by_host();
}

void Node::on_disconnected(PeerId peer, bool by_its_host) {
  if (std::erase(inherited_peers_, peer) > 0 && by_its_host && inherited_peers_.empty())
    health_.on_connection_closed_by_host();
  const bool was_a_path = paths_.remove(peer);
  if (!was_a_path) return;
  if (context_.now() < exit_awaited_until_) context_.agenda.update(exit_awaited_until_, {});
  if (by_its_host && !paths_.any_is_live()) health_.on_connection_closed_by_host();
}

bool Node::check_silence() {
  await_earlier_fence_command();
  const auto verdict = health_.on_timer(context_.now());
  if (verdict == NodeHealth::Verdict::kLost) on_lost();
  if (verdict == NodeHealth::Verdict::kProbe) {
    for (const PeerId peer : inherited_peers_.empty() ? paths_.peers() : inherited_peers_)
      context_.effects.add(watch_effect::Probe{peer});
  }
  context_.agenda.wake_at(health_.next_deadline());
  if (health_.is_steady()) paths_.report_silent();
  return verdict == NodeHealth::Verdict::kLost;
}

void Node::on_lost() {
  const pb::LossCause cause = health_.cause();
  pb::NodeRecord& record = edit();
  record.set_state(pb::LOST);
  record.set_cause(cause);
  record.set_loss(
      fmt::format("{} was lost ({}: {})", name(), name_of(cause), evidence_of_loss(context_, *this)));
  loss_is_new_ = true;
  add_event("node.lost", Level::kError, record.loss()).set_cause(cause);
}

void Node::clear_loss(pb::NodeState state) {
  pb::NodeRecord& record = edit();
  record.set_state(state);
  record.clear_cause();
  record.clear_loss();
  loss_is_new_ = false;
  revive_tries_.start_over();
  fence_tries_.start_over();
}

void Node::forgive_stall(Duration stall) {
  health_.give_back(stall, context_.now());
  paths_.give_back(stall);
}

void Node::doubt_until(TimePoint when) {
  edit().set_doubted(true);
  doubted_until_ = when;
}

void Node::end_doubt() {
  if (!record_.doubted()) return;
  edit().set_doubted(false);
  doubted_until_ = {};
}

// The node may have come back just before the command cut its power. So it gets no job until it has echoed an
// answer that was sent after this moment.
void Node::on_fence_command_ended() {
  context_.agenda.update(fence_ended_, {context_.now()});
  if (earlier_fence_ends_ == kNever && !fence_tries_.is_running()) edit().set_being_fenced(false);
}

// Nobody tells us when the command of an earlier watcher ends, so it gets all the time that it may take.
void Node::await_earlier_fence_command() {
  if (context_.now() < earlier_fence_ends_) return context_.agenda.wake_at(earlier_fence_ends_);
  earlier_fence_ends_ = kNever;
  on_fence_command_ended();
}

}  // namespace sc
