// The part of Job that stops an attempt, settles the cause, and then queues the job again or ends it.
#include <algorithm>
#include <cassert>

#include "libbase/exit_codes.hpp"
#include "libbase/time/backoff.hpp"
#include "scwatch/core/jobs/history.hpp"
#include "scwatch/core/jobs/job.hpp"
#include "scwatch/core/jobs/trouble_spots.hpp"

namespace sc {
namespace {

constexpr Backoff kRestartBackoff{200ms, 10s};
// An attempt that has run this long is not part of a crash loop.
constexpr Duration kStableRun = 30s;
// A node may notice its own trouble this long after that trouble has brought down ranks elsewhere.
constexpr Duration kNoticeDelay = 1s;

bool is_planned(const pb::Stop& stop) {
  return stop.why() == pb::Stop::MAINTENANCE || stop.why() == pb::Stop::GROWTH ||
         stop.why() == pb::Stop::PREEMPTED;
}

}  // namespace

void Job::stop(pb::Stop stop) {
  if (state() == pb::STOPPING) return;
  set_pulling(false);
  const bool asked_for = stop.why() == pb::Stop::CANCEL || is_planned(stop);
  add_event("job.stopping", asked_for ? Level::kInfo : Level::kWarning, "is stopping: " + stop.text());
  set_state(pb::STOPPING, stop.text());
  // Ranks that are out of turn are thawed too, so that they can obey the signal.
  edit().mutable_view()->clear_is_out_of_turn();
  stop_began_ = context_.now();
  stop.set_version(context_.journal.decided_version());
  note_stop(context_, stop, latest_attempt(edit()));
  *edit().mutable_stop() = std::move(stop);
}

void Job::stop_for_hang() {
  pb::Attempt& attempt = latest_attempt(edit());
  attempt.set_has_saved_stacks(true);
  for (pb::PlanRow& row : *attempt.mutable_plan()) row.set_ended_before_stop(row.gone());
  stop(record_.hang());
}

void Job::restate_cause(pb::Stop cause) {
  assert(state() == pb::STOPPING);
  context_.log(Level::kWarning, {}, fmt::format("job {} is now stopping because {}", id(), cause.text()));
  cause.set_version(record_.stop().version());
  cause.set_without_grace(record_.stop().without_grace());
  note_stop(context_, cause, latest_attempt(edit()));
  *edit().mutable_stop() = std::move(cause);
}

void Job::on_failure(const std::string& node, const pb::Failure& failure, TimePoint when) {
  pb::Stop::Why why = pb::Stop::RANK_FAILED;
  if (failure.kind() == pb::Failure::NODE) why = pb::Stop::NODE_FAILED;
  if (failure.kind() == pb::Failure::CANNOT_START) why = pb::Stop::CANNOT_START;
  pb::Stop cause = make_stop(why, failure.exit_code(), failure.text());
  if (why == pb::Stop::NODE_FAILED) cause.set_failed_node(node);
  pb::Fault& fault = *cause.mutable_fault();
  fault = fault_at(context_, when, node);
  fault.set_text(failure.text());
  if (failure.has_rank()) fault.set_rank(failure.rank());
  if (state() != pb::STOPPING) {
    failed_at_ = when;
    return stop(std::move(cause));
  }
  // Reports race with each other, so the first failure to arrive need not be the first that happened.
  const bool came_first = when - (why == pb::Stop::RANK_FAILED ? 0s : kNoticeDelay) < failed_at_;
  if (record_.stop().why() != pb::Stop::RANK_FAILED || !came_first)
    return note_effect(fault, latest_attempt(edit_lazily()));
  failed_at_ = when;
  restate_cause(std::move(cause));
}

void Job::blame_node(const Node& node, const std::string& what_happened) {
  const pb::Stop& so_far = record_.stop();
  if (so_far.why() != pb::Stop::RANK_FAILED && so_far.why() != pb::Stop::HUNG) return;
  pb::Stop cause =
      make_loss_stop(context_, node, fmt::format("{}; as a result {}", what_happened, so_far.text()));
  if (is_elastic(spec_) && node.health().is_lost() && !node.record().doubted())
    cause.set_failed_node(node.name());
  cause.mutable_fault()->set_text(what_happened);
  cause.mutable_fault()->set_unix_ms(std::min(cause.fault().unix_ms(), attempt().cause().unix_ms()));
  restate_cause(std::move(cause));
}

void Job::excuse_leaving_node() {
  if (record_.stop().why() != pb::Stop::NODE_FAILED || record_.stop().is_loss()) return;
  edit().mutable_stop()->set_is_loss(true);
  edit().mutable_stop()->clear_failed_node();
}

void Job::stop_for_cut(pb::Stop stop, const pb::TroubleSpot& pair) {
  count_failure(edit(), pair);
  stop.mutable_fault()->set_node(pair.nodes(0).node());
  stop.mutable_fault()->set_peer(pair.nodes(1).node());
  if (state() == pb::STOPPING) return restate_cause(std::move(stop));
  this->stop(std::move(stop));
}

void Job::preempt(std::string why, const Words& kept_nodes) {
  if (state() != pb::STOPPING) {
    stop(make_stop(pb::Stop::PREEMPTED, kExitRuntime, std::move(why)));
    edit().mutable_view()->set_preemptions(record_.view().preemptions() + 1);
  }
  edit().mutable_stop()->mutable_kept_nodes()->Assign(kept_nodes.begin(), kept_nodes.end());
}

void Job::shorten_grace(Duration grace) {
  if (record_.stop().without_grace() || grace >= Duration(spec_.stop_grace())) return;
  // If an earlier watcher began the stop, the takeover has used up the time.
  if (stop_began_ && context_.now() < *stop_began_ + grace)
    return context_.agenda.wake_at(*stop_began_ + grace);
  edit().mutable_stop()->set_without_grace(true);
  context_.log(Level::kInfo, {},
               fmt::format("job {}: killing any ranks that are left after {}, since they have lost their peers",
                           id(), format_duration(grace)));
}

void Job::cancel_attempt(std::string why, bool without_grace) {
  pb::Stop cause = make_stop(pb::Stop::CANCEL, kExitCancelled, std::move(why));
  // A job that is already failing for good keeps its cause and its exit code.
  if (state() != pb::STOPPING) {
    stop(std::move(cause));
  } else if (will_restart()) {
    restate_cause(std::move(cause));
  }
  if (!without_grace || record_.stop().without_grace()) return;
  edit().mutable_stop()->set_without_grace(true);
  context_.log(Level::kInfo, {},
               fmt::format("job {}: killing its ranks without waiting out the grace, as asked", id()));
}

void Job::set_stop_obstacle(const std::string& obstacle) {
  assert(state() == pb::STOPPING);
  set_state(pb::STOPPING, record_.stop().text() + obstacle);
}

// Growing is the watcher's own doing. So it must not end a job that ran well, as it would if the new node lacks
// the job's files.
bool Job::failed_on_new_node() const {
  const pb::Stop& stop = record_.stop();
  const bool is_failure = stop.why() == pb::Stop::RANK_FAILED || stop.why() == pb::Stop::CANNOT_START ||
                          (stop.why() == pb::Stop::NODE_FAILED && !stop.is_loss());
  const bool is_young = run_clock_.elapsed_in_attempt() < std::max(kStableRun, Duration(spec_.grow_after()));
  return is_failure && is_young && stop.fault().peer().empty() &&
         std::ranges::count(record_.grown_onto(), stop.fault().node()) > 0;
}

bool Job::will_restart() const {
  if (failed_on_new_node()) return true;
  switch (record_.stop().why()) {
    case pb::Stop::GROWTH:
    case pb::Stop::PREEMPTED:
    case pb::Stop::MAINTENANCE: return is_restartable();
    case pb::Stop::RANK_FAILED:
    case pb::Stop::HUNG: return has_restarts_left();
    case pb::Stop::NODE_FAILED: return record_.stop().is_loss() ? outlives_loss() : has_restarts_left();
    // In a first attempt this is a mistake in the command. Later it may be a mount that is not back yet.
    case pb::Stop::CANNOT_START: return has_restarts_left() && attempt().number() > 1;
    default: return false;
  }
}

void Job::close_attempt() {
  leases_.close(attempt_id());
  watch_.reset();
  pb::JobRecord& record = edit();
  latest_attempt(record).set_closed_unix_ms(context_.unix_ms());
  record.clear_signals();
  record.clear_network();
  record.clear_lease_asked();
  record.clear_hang();
  record.clear_stragglers();
  record.mutable_view()->clear_is_out_of_turn();
  for (pb::PlanRow& row : *latest_attempt(record).mutable_plan()) {
    for (pb::Seat& seat : *row.mutable_seats()) {
      seat.clear_cores();
      seat.clear_masks();
    }
  }
  // Only an image that any node can pull again is kept for the next attempt.
  auto& images = *record.mutable_images();
  images.erase(std::ranges::remove(images, "", &pb::Image::digest).begin(), images.end());
  if (!spec_.has_folders()) return;
  const std::uint32_t last_round = record.copy_round().number();
  record.clear_copy_round();
  edit_copy_round().set_number(last_round);
  edit_copies().clear_trouble();
  edit_copies().clear_bytes_done();
  edit_copies().clear_bytes_total();
}

// Spaces out the restarts of a job that fails by itself, and notes where it did.
void Job::count_own_failure() {
  const std::uint32_t earlier = record_.quick_failures();
  not_before_ = context_.now() + (earlier == 0 ? 0s : kRestartBackoff.jittered(earlier - 1, context_.random()));
  edit().set_quick_failures(earlier + 1);
  const pb::Fault fault = record_.stop().fault();
  if (fault.node().empty() || !fault.peer().empty()) return;
  // A job that runs for a good while and then fails somewhere else is not helped by avoiding nodes.
  if (run_clock_.elapsed_in_attempt() >= kStableRun)
    forget_trouble_spots(
        [&](const pb::TroubleSpot& other) { return !is_pair(other) && !involves(other, fault.node()); });
  pb::TroubleSpot spot;
  spot.add_nodes()->set_node(fault.node());
  spot.set_is_certain(failed_on_new_node());
  count_failure(edit(), std::move(spot));
}

void Job::count_restart() {
  edit().mutable_view()->set_restarts(record_.view().restarts() + 1);
  if (failed_on_new_node() || (record_.stop().is_loss() && is_elastic(spec_)))
    return edit().set_excused_restarts(record_.excused_restarts() + 1);
  if (spec_.restart_window() == 0) return;
  auto& times = *edit().mutable_restart_times();
  times.Add(run_clock_.elapsed().count());
  if (std::cmp_greater(times.size(), spec_.max_restarts())) times.erase(times.begin());
}

void Job::queue_again() {
  const std::vector<int> unconfirmed = leases_.rows_that_may_run(attempt());
  assert(unconfirmed.empty() || !attempt().leased());
  edit().mutable_unconfirmed_rows()->Assign(unconfirmed.begin(), unconfirmed.end());
  close_attempt();
  if (run_clock_.elapsed_in_attempt() >= kStableRun) edit().clear_quick_failures();
  if (!is_planned(record_.stop())) {
    count_restart();
    if (!record_.stop().is_loss()) count_own_failure();
  }
  set_state(pb::QUEUED, "");
  set_wait_reason(kBehindOthers);
}

pb::JobRecord Job::end(pb::JobState state, int exit_code, const std::string& reason) {
  const bool has_started = has_run() || record_.view().first_started_unix_ms() != 0;
  const std::string when =
      has_started ? "after running for " + format_duration(run_clock_.elapsed()) : "before it started";
  std::string how = state == pb::DONE ? "is done" : "was cancelled";
  if (state == pb::FAILED) how = fmt::format("failed with exit code {}", exit_code);
  add_event("job.ended", state == pb::FAILED ? Level::kError : Level::kInfo,
            fmt::format("{} {}{}{}", how, when, reason.empty() ? "" : ": ", reason));
  if (is_placed()) close_attempt();
  set_state(state, reason);
  pb::JobRecord& record = edit();
  record.clear_node_clocks();
  record.mutable_view()->clear_waits_for_nodes();
  record.set_end_event(context_.events.last());
  record.set_ended_unix_ms(context_.unix_ms());
  record.mutable_view()->set_ended_unix_ms(context_.unix_ms());
  record.mutable_view()->set_exit_code(exit_code);
  record.mutable_view()->set_run_time(run_clock_.elapsed().count());
  return std::move(record);
}

}  // namespace sc
