#include "scored/core/supervisor_core.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include "libbase/exit_codes.hpp"
#include "libcomm/job/job_spec.hpp"
#include "libcomm/job/roles.hpp"

namespace sc {
namespace {

using namespace supervisor_effect;

// How long a keeper may take to send its first status to a scored that adopts it or has started it to clean up.
constexpr Duration kAnswerLimit = 5s;
constexpr Backoff kSweepPauses{1ms, 500ms};

}  // namespace

void SupervisorCore::adopt(AttemptId attempt, bool is_linked, TimePoint now) {
  Supervised& keeper = keepers_[attempt];
  keeper.is_being_adopted = true;
  keeper.deadline = now + kAnswerLimit;
  if (!is_linked) sweep(attempt);
}

void SupervisorCore::start(pb::KeeperStart start) {
  const pb::JobSpec& spec = start.launch().spec();
  Supervised& keeper = keepers_[AttemptId{start.launch().attempt_id()}];
  keeper.status.set_owner(spec.user().name());
  if (has_cleanup(spec) || has_containers(spec)) keeper.replacement = start;
  effects_.emplace_back(SpawnKeeper{std::move(start)});
}

void SupervisorCore::on_spawn_failed(AttemptId attempt, std::string_view why, TimePoint now) {
  if (!is_active(attempt)) return;
  finish(attempt, failure_report(attempt, fmt::format("scored on {} {}", node_, why), now));
}

void SupervisorCore::on_status(AttemptId attempt, const pb::KeeperStatus& status, TimePoint now) {
  Supervised& keeper = keepers_.at(attempt);
  keeper.status = status;
  keeper.is_being_adopted = false;
  // NodeCore stops watching a keeper that has begun to kill, so the deadline is kept here. The kill, the
  // removal of containers and the cleanup command may each take one kill timeout.
  const bool is_killing = status.report().phase() == pb::AttemptReport::KILLING;
  keeper.deadline = is_killing ? now + 3 * kill_timeout_ + kAnswerLimit : kNever;
  effects_.emplace_back(ReportStatus{status});
}

void SupervisorCore::on_link_closed(AttemptId attempt) {
  const pb::AttemptReport& last = keepers_.at(attempt).status.report();
  if (last.phase() == pb::AttemptReport::ENDED) {
    finish(attempt, last);
  } else {
    sweep(attempt);
  }
}

void SupervisorCore::sweep(AttemptId attempt) {
  if (!is_in(attempt, State::kLinked)) return;
  Supervised& keeper = keepers_.at(attempt);
  keeper.state = State::kReadingRecord;
  keeper.deadline = kNever;
  effects_.emplace_back(Unlink{attempt});
  effects_.emplace_back(ReadExitRecord{attempt});
}

void SupervisorCore::on_exit_record(AttemptId attempt, const std::optional<pb::AttemptReport>& record,
                                    TimePoint now) {
  if (!is_in(attempt, State::kReadingRecord)) return;
  if (record) return finish(attempt, *record);
  keepers_.at(attempt).sweep.emplace(now, kill_timeout_, kSweepPauses);
  kill_processes(attempt, now);
}

void SupervisorCore::kill_processes(AttemptId attempt, TimePoint now) {
  Supervised& keeper = keepers_.at(attempt);
  keeper.state = State::kKilling;
  // The shell may never answer, because reading the /proc files of a stuck process can hang.
  keeper.deadline = now + kill_timeout_;
  effects_.emplace_back(KillProcesses{attempt});
}

void SupervisorCore::on_killed(AttemptId attempt, const std::string& found, TimePoint now) {
  if (!is_in(attempt, State::kKilling)) return;
  Supervised& keeper = keepers_.at(attempt);
  pb::AttemptReport report = failure_report(
      attempt, fmt::format("the keeper on {} died or stopped answering, so the ranks there were killed", node_),
      now);
  const auto verdict = keeper.sweep->on_poll(found.empty(), now);
  if (verdict != StabilityPoller::Verdict::kWaiting) {
    report.set_survivors(found);
    return clean_up(attempt, std::move(report), now);
  }
  keeper.state = State::kPausing;
  keeper.deadline = keeper.sweep->next_poll();
  keeper.is_being_adopted = false;
  report.set_phase(pb::AttemptReport::KILLING);
  pb::KeeperStatus status;
  *status.mutable_report() = std::move(report);
  effects_.emplace_back(ReportStatus{std::move(status)});
}

// Starts a second keeper to remove the containers and run the cleanup command, which the dead one would have
// done last. If that one dies too, there is no third.
void SupervisorCore::clean_up(AttemptId attempt, pb::AttemptReport report, TimePoint now) {
  Supervised& keeper = keepers_.at(attempt);
  auto replacement = std::exchange(keeper.replacement, std::nullopt);
  if (replacement && report.survivors().empty()) {
    *replacement->mutable_inherited_failure() = report.failure();
    keeper.state = State::kLinked;
    keeper.deadline = now + kAnswerLimit + kill_timeout_;
    effects_.emplace_back(SpawnKeeper{std::move(*replacement)});
    return;
  }
  if (keeper.status.has_cleanup()) {
    report.set_cleanup_failure(fmt::format("job {} on {}: its --cleanup command was lost with its keeper",
                                           JobId{keeper.status.job_id()}, node_));
  }
  finish(attempt, report);
}

void SupervisorCore::finish(AttemptId attempt, const pb::AttemptReport& report) {
  Supervised& keeper = keepers_.at(attempt);
  keeper.state = State::kFinished;
  keeper.deadline = kNever;
  keeper.is_being_adopted = false;
  effects_.emplace_back(Unlink{attempt});
  effects_.emplace_back(ReportFinished{report});
}

// Returns the keeper's last report, marked as ended. `why` becomes its failure unless it already has one.
pb::AttemptReport SupervisorCore::failure_report(AttemptId attempt, std::string why, TimePoint now) const {
  pb::AttemptReport report = status(attempt).report();
  report.set_attempt_id(raw(attempt));
  report.set_phase(pb::AttemptReport::ENDED);
  if (!report.has_failure()) {
    *report.mutable_failure() = make_failure(pb::Failure::NODE, kExitRuntime, std::move(why), to_stamp(now));
  }
  return report;
}

std::vector<SupervisorEffect> SupervisorCore::step(TimePoint now) {
  for (const auto& [attempt, keeper] : keepers_) {
    if (now < keeper.deadline) continue;
    if (keeper.state == State::kLinked) {
      sweep(attempt);
    } else if (keeper.state == State::kPausing) {
      kill_processes(attempt, now);
    } else {
      on_killed(attempt, "a process that is too stuck even to be looked at", now);
    }
  }
  return take_effects();
}

TimePoint SupervisorCore::next_deadline() const {
  TimePoint next = kNever;
  for (const Supervised& keeper : keepers_ | std::views::values) next = std::min(next, keeper.deadline);
  return next;
}

bool SupervisorCore::is_adopting() const {
  return std::ranges::any_of(keepers_ | std::views::values, &Supervised::is_being_adopted);
}

bool SupervisorCore::is_in(AttemptId attempt, State state) const {
  return keepers_.contains(attempt) && keepers_.at(attempt).state == state;
}

bool SupervisorCore::is_active(AttemptId attempt) const {
  return keepers_.contains(attempt) && !is_in(attempt, State::kFinished);
}

const pb::KeeperStatus& SupervisorCore::status(AttemptId attempt) const {
  return keepers_.contains(attempt) ? keepers_.at(attempt).status : pb::KeeperStatus::default_instance();
}

}  // namespace sc
