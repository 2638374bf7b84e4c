// The part of Job that stops an attempt, settles the cause, and then queues the job again or ends it.
#include <cassert>

#include "libbase/exit_codes.hpp"
#include "libbase/time/backoff.hpp"
#include "scwatch/core/jobs/history.hpp"
#include "scwatch/core/jobs/job.hpp"

namespace sc {
namespace {

constexpr Backoff kRestartBackoff{200ms, 10s};
// An attempt that has run this long is not part of a crash loop.
constexpr Duration kStableRun = 30s;
// A node may notice its own trouble this long after that trouble has brought down ranks elsewhere.
constexpr Duration kNoticeDelay = 1s;

}  // namespace

void Job::stop(pb::Stop stop) {
  if (state() == pb::STOPPING) return;
  const bool asked_for = stop.why() == pb::Stop::CANCEL || stop.why() == pb::Stop::MAINTENANCE;
  add_event("job.stopping", asked_for ? Level::kInfo : Level::kWarning, "is stopping: " + stop.text());
  set_state(pb::STOPPING, stop.text());
  stop_began_ = context_.now();
  stop.set_version(context_.journal.decided_version());
  note_stop(context_, stop, latest_attempt(edit()));
  *edit().mutable_stop() = std::move(stop);
}

// Replaces the cause of a stop that is under way.
void Job::restate_cause(pb::Stop cause) {
  assert(state() == pb::STOPPING);
  context_.log(Level::kWarning, {}, fmt::format("job {} is now stopping because {}", raw(id()), cause.text()));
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
      make_node_stop(context_, node, fmt::format("{}; as a result {}", what_happened, so_far.text()));
  cause.mutable_fault()->set_text(what_happened);
  cause.mutable_fault()->set_unix_ms(std::min(cause.fault().unix_ms(), attempt().cause().unix_ms()));
  restate_cause(std::move(cause));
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
               fmt::format("job {}: killing its ranks without waiting out the grace, as asked", raw(id())));
}

void Job::set_stop_obstacle(const std::string& obstacle) {
  assert(state() == pb::STOPPING);
  set_state(pb::STOPPING, record_.stop().text() + obstacle);
}

bool Job::will_restart() const {
  switch (record_.stop().why()) {
    case pb::Stop::MAINTENANCE: return is_restartable();
    case pb::Stop::RANK_FAILED:
    case pb::Stop::HUNG:
    case pb::Stop::NODE_FAILED: return has_restarts_left();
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
}

void Job::queue_again() {
  assert(leases_.is_over_everywhere(attempt()));
  close_attempt();
  if (record_.stop().why() != pb::Stop::MAINTENANCE) {
    const std::uint32_t earlier = run_clock_.elapsed_in_attempt() >= kStableRun ? 0 : record_.quick_failures();
    not_before_ =
        context_.now() + (earlier == 0 ? 0s : kRestartBackoff.jittered(earlier - 1, context_.random()));
    edit().set_quick_failures(earlier + 1);
    edit().mutable_view()->set_restarts(record_.view().restarts() + 1);
  }
  set_state(pb::QUEUED, "");
}

pb::JobRecord Job::end(pb::JobState state, int exit_code, const std::string& reason) {
  const std::string when =
      has_run() ? "after running for " + format_duration(run_clock_.elapsed()) : "before it started";
  std::string how = state == pb::DONE ? "is done" : "was cancelled";
  if (state == pb::FAILED) how = fmt::format("failed with exit code {}", exit_code);
  add_event("job.ended", state == pb::FAILED ? Level::kError : Level::kInfo,
            fmt::format("{} {}{}{}", how, when, reason.empty() ? "" : ": ", reason));
  if (is_placed()) close_attempt();
  set_state(state, reason);
  pb::JobRecord& record = edit();
  record.clear_node_clocks();
  record.set_end_event(context_.events.last());
  record.set_ended_unix_ms(context_.unix_ms());
  record.mutable_view()->set_ended_unix_ms(context_.unix_ms());
  record.mutable_view()->set_exit_code(exit_code);
  record.mutable_view()->set_run_time(run_clock_.elapsed().count());
  return std::move(record);
}

}  // namespace sc
