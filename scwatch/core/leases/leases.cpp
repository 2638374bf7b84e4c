#include "scwatch/core/leases/leases.hpp"

#include <algorithm>
#include <cassert>

namespace sc {
namespace {

constexpr Duration grant_under(Duration timeout) { return timeout * 3 / 4; }

}  // namespace

// Rule 1: every grant puts off the fence, and this is the only function that grants.
//
// Rule 2: grants follow what is decided, not what is committed. Until a commit ends, the nodes' lists still
// hold the old attempt. If it were granted during a slow commit of "start the next attempt", the two would
// overlap. So a closed attempt gets nothing, whatever the lists say.
//
// Rule 3: a node that has failed gets no grant. Otherwise one whose heartbeats arrive, but which hears no
// answers, would put off its fence for ever.
bool Leases::grant(AttemptId attempt, int row) {
  if (!is_on_same_boot(attempt, row)) return false;
  Lease& lease = lease_of(attempt, row);
  if (!lease.node->health().is_watched() || lease.node->is_quarantined() || lease.withheld) return false;
  lease.fenced_at = std::max(lease.fenced_at, heard_[lease.node->index()] + context_.timeout());
  lease.fenced_by_command = false;
  return true;
}

void Leases::open(const pb::Attempt& attempt) {
  assert(!is_open(AttemptId{attempt.id()}));
  auto& leases = open_[AttemptId{attempt.id()}];
  for (const auto& row : attempt.plan()) leases.push_back({&nodes_.at(row.node()), row.boot_id()});
}

// Rule 4: the next attempt waits until each row is gone by its node's own word, or is fenced. Time alone fences
// only a leased attempt, since any other runs on without grants. That takes the site's command, or a SIGKILL
// that the node has reported. recovery/unconfirmed.cpp has the proofs that can come later.
std::vector<int> Leases::rows_that_may_run(const pb::Attempt& attempt) const {
  const AttemptId id{attempt.id()};
  std::vector<int> rows;
  for (int row = 0; row < attempt.plan_size(); ++row) {
    const Lease& lease = lease_of(id, row);
    const bool is_over = attempt.leased() ? is_fenced(id, row) : lease.fenced_by_command || lease.withheld;
    if (!attempt.plan(row).gone() && !is_over) rows.push_back(row);
  }
  return rows;
}

// Rule 5: a report that lacks the attempt counts as the node's word only if the node had heard of the stop. An
// older report may arrive late on a second path, and the node may have started the attempt since it sent that.
bool Leases::has_applied(const pb::Heartbeat& heartbeat, std::uint64_t version) const {
  return heartbeat.store_id() == context_.journal.decided().store_id() &&
         heartbeat.applied_version() >= version;
}

// Rule 6: a row belongs to one boot id. A daemon with another one does not know what ran there before. So it
// may neither start the attempt a second time, nor report that it is gone.
bool Leases::is_on_same_boot(AttemptId attempt, int row) const {
  if (!is_open(attempt)) return false;
  const Lease& lease = lease_of(attempt, row);
  return lease.node->boot_id() == lease.boot_id;
}

// Rule 7: a daemon with a new boot id may be a second host under the same name, so it waits until the holder of
// the name is fenced. One with the same boot id holds the lock on the same state folder, which proves the
// holder dead.
bool Leases::may_claim_name(const Node& node, const std::string& boot_id) const {
  if (node.boot_id().empty() || node.boot_id() == boot_id) return true;
  return context_.now() >= heard_[node.index()] + context_.timeout();
}

// Rule 8: grants are not stored, so that they never wait for the disk. A restarted watcher therefore assumes
// the worst: that the last one granted everything just now, under the stored timeout.
Leases::Leases(Context& context, const Nodes& nodes)
    : context_(context),
      nodes_(nodes),
      inherited_grants_end_(context.now() + Duration(context.journal.committed().timeout())),
      heard_(nodes.size()) {
  if (context.timeout() > Duration(context.journal.decided().timeout()))
    context.journal.edit().set_timeout(context.timeout().count());
}

void Leases::inherit(const pb::Attempt& attempt) {
  open(attempt);
  for (Lease& lease : open_.at(AttemptId{attempt.id()})) lease.fenced_at = inherited_grants_end_;
}

// Rule 9: the stored timeout covers every grant that may still be running, because rule 8 relies on that. A
// longer timeout is used only once it is committed. A shorter one is stored only once the grants of earlier
// watchers have run out, for otherwise a second quick restart would forget them.
//
// Rule 16: a leader may have a successor that it has not heard of, and which relies on rule 8. So a grant
// counts from the leader's latest proof, if that is older than the heartbeat.
Duration Leases::grant_length(const Node& node) const {
  const TimePoint heard = heard_[node.index()];
  const Duration unproved = heard - std::min(heard, context_.mandate.proved_at);
  return grant_under(std::min(context_.timeout(), Duration(context_.journal.committed().timeout()))) - unproved;
}

void Leases::lower_stored_timeout() {
  if (Duration(context_.journal.decided().timeout()) <= context_.timeout()) return;
  if (context_.now() < inherited_grants_end_) return context_.agenda.wake_at(inherited_grants_end_);
  context_.journal.edit().set_timeout(context_.timeout().count());
}

// Rule 10: a stall of the watcher moves no fence, since the nodes' clocks ran on and their grants ran out as
// usual. But the silence was ours, so it must not let a second daemon take a name under rule 7.
Duration Leases::on_stall(Duration stall) {
  for (TimePoint& heard : heard_) heard = std::min(heard + stall, context_.now());
  return std::max<Duration>(stall - grant_under(context_.timeout()), 0s);
}

// Rule 11: a frozen rank keeps its file locks, and I/O that it had begun may still finish. A site that cannot
// accept this sets fence_command, which must then succeed on a failed node as well. A later grant undoes that
// success.
bool Leases::needs_fence_command(AttemptId attempt, int row) const {
  const Lease& lease = lease_of(attempt, row);
  return !context_.config.watch.fence_command.empty() && lease.node->has_failed() && !lease.fenced_by_command &&
         !lease.node->is_declared_dead();
}

void Leases::on_fence_command_succeeded(const Node& node) {
  for (auto& [attempt, leases] : open_) {
    for (Lease& lease : leases) {
      if (lease.node == &node) lease.fenced_by_command = true;
    }
  }
}

}  // namespace sc
