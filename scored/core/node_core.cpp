#include "scored/core/node_core.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include "libbase/text/text.hpp"
#include "libbase/text/units.hpp"
#include "libcomm/job/job_spec.hpp"
#include "libcomm/job/plan.hpp"
#include "scored/core/copier_steps.hpp"
#include "scored/core/start_round.hpp"

namespace sc {
namespace {

using namespace node_effect;

// How late a keeper may be with its kill before scored does it instead.
constexpr Duration kKeeperSlack = 3s;

bool is_stop(pb::Wanted wanted) { return wanted == pb::WANT_STOP || wanted == pb::WANT_KILL; }

}  // namespace

void NodeCore::say(Level level, std::string message) {
  effects_.emplace_back(LogLine{level, {}, std::move(message)});
}

void NodeCore::on_ports(std::vector<pb::Port> ports) {
  ports_ = std::move(ports);
  ports_unread_ = false;
  report_due_ = true;
}

void NodeCore::on_path_opened() {
  report_due_ = true;
  repeat_due_ = true;
}

void NodeCore::on_answer(const pb::Answer& answer, TimePoint now) {
  if (!answers_this_daemon(answer, settings_.identity)) return;
  if (is_from_replaced_watcher(answer)) return;
  seen_store_id_ = answer.store_id();
  seen_term_ = answer.term();
  seen_stamp_ = answer.run() == seen_run_ ? std::max(seen_stamp_, answer.stamp()) : answer.stamp();
  seen_echo_ = std::max(seen_echo_, answer.echo());
  seen_run_ = answer.run();

  if (answer.refusal() != watchers_refusal_) {
    watchers_refusal_ = answer.refusal();
    if (watchers_refusal_.empty()) {
      say(Level::kInfo, "the watcher now accepts this daemon");
    } else {
      say(Level::kError, "the watcher refuses this daemon: " + watchers_refusal_);
    }
  }
  if (!watchers_refusal_.empty()) return;
  settings_.heartbeat = Duration(answer.heartbeat());
  idle_heartbeat_ = Duration(answer.idle_heartbeat());
  settings_.timeout = Duration(answer.timeout());
  if (answer.confirm()) report_due_ = true;
  if (!decide_to_obey(answer)) return;
  apply_list(answer, now);
  apply_order(answer.order(), now);
}

// Rule 19: two watchers may both believe that they lead, and answer the same heartbeats. The later term is
// right. A watcher that runs alone has no term, but it has ended before its successor hears a heartbeat.
bool NodeCore::is_from_replaced_watcher(const pb::Answer& answer) const {
  const bool both_have_terms = answer.term() != 0 && seen_term_ != 0 && answer.store_id() == seen_store_id_;
  if (both_have_terms) return answer.term() < seen_term_;
  return answer.run() != seen_run_ && answer.echo() <= seen_echo_;
}

// Rejects a list that is older than the one in force. Also refuses a watcher whose store does not know the
// ranks on this node, because obeying its list would kill them.
bool NodeCore::decide_to_obey(const pb::Answer& answer) {
  // The watcher that is obeyed also ends a refusal, since a new scored may have heard a replaced leader first.
  const bool is_obeyed = answer.run() == obeyed_run_;
  if (is_obeyed && answer.version() < applied_version_) return false;
  // Ranks that have ended count for as long as they are listed: their exit record is owed to that store.
  const bool holds_ranks = std::ranges::any_of(attempts_ | std::views::values, [](const Attempt& attempt) {
    return !attempt.unstarted && (attempt.listed || attempt.has_keeper);
  });
  const bool foreign = store_id_ != 0 && answer.store_id() != store_id_;
  // A store is judged by the version at which it was loaded, since a restored one would catch up in time.
  if (!is_obeyed && holds_ranks && (foreign || answer.loaded_version() < applied_version_)) {
    if (refusal_.empty()) {
      refusal_ = fmt::format(
          "the watcher's store is {} the one that started the ranks on {}. Put the right store back and "
          "restart scwatch; or, to give those ranks up, stop scored there with SIGTERM and start it again",
          foreign ? "not" : "older than", settings_.name);
      say(Level::kError, "refusing the watcher: " + refusal_);
      report_due_ = true;
    }
    return false;
  }
  if (!refusal_.empty()) {
    report_due_ = true;
    // The watcher reads no reports from a node that refuses it, so leftovers must be reported anew.
    for (Attempt& attempt : attempts_ | std::views::values) attempt.leftovers_since = kNever;
  }
  refusal_.clear();
  obeyed_run_ = answer.run();
  return true;
}

void NodeCore::apply_list(const pb::Answer& answer, TimePoint now) {
  const bool is_new_version = answer.version() != applied_version_;
  store_id_ = answer.store_id();
  applied_version_ = answer.version();
  for (auto& attempt : attempts_ | std::views::values) attempt.listed = false;
  announced_.clear();
  foretold_.clear();
  for (const std::uint64_t id : answer.standbys()) foretold_.push_back(AttemptId{id});
  // Rule 20: a scored that has just started cannot tell a replaced leader, whose list lacks its successor's
  // attempts. Grants that end this late rest on a proof from after the start, which such a leader cannot have.
  if (answer.term() == 0 || from_stamp(answer.echo() + answer.lease()) - settings_.timeout >= started_)
    trusts_lists_ = true;
  for (const auto& assignment : answer.assignments()) {
    apply_assignment(assignment, end_of_grant(answer, assignment), now);
    // The watcher waits to hear that a stop has arrived, even where nothing was started.
    if (is_new_version && is_stop(assignment.wanted())) report_due_ = true;
  }
  for (auto& attempt : attempts_ | std::views::values) {
    if (attempt.listed || !attempt.is_live() || attempt.control.wanted() == pb::WANT_KILL) continue;
    // Ranks that are already being killed, as after their keeper's death, have another cause in the log.
    if (attempt.report.phase() != pb::AttemptReport::KILLING) {
      say(Level::kWarning,
          fmt::format("job {}: killing its ranks, for the watcher has moved on without them", attempt.job));
    }
    want(attempt, pb::WANT_KILL, now);
  }
}

void NodeCore::apply_assignment(const pb::Assignment& assignment, TimePoint grant_end, TimePoint now) {
  if (!is_for_this_boot(assignment, settings_.identity)) return;
  const AttemptId id{assignment.attempt_id()};
  if (!attempts_.contains(id)) {
    if (!is_stop(assignment.wanted())) announced_[id] = {assignment, grant_end};
    return;
  }
  Attempt& attempt = attempts_.at(id);
  attempt.listed = true;
  const pb::Control before = attempt.control;
  attempt.neighbors.assign(assignment.neighbors().begin(), assignment.neighbors().end());
  attempt.lease.extend(grant_end);
  if (assignment.take_lease()) {
    attempt.lease.take();
    attempt.control.set_take_lease(true);
  }
  attempt.lease.write_to(attempt.control);
  *attempt.control.mutable_signals() = assignment.signals();
  *attempt.control.mutable_roles() = assignment.roles();
  *attempt.control.mutable_images() = assignment.images();
  if (assignment.has_copies()) *attempt.control.mutable_copies() = assignment.copies();
  attempt.control.set_store_id(store_id_);
  attempt.control.set_freeze_request(assignment.freeze_request());
  attempt.control.set_save_stacks(assignment.save_stacks());
  attempt.control.set_version(applied_version_);
  attempt.control.set_watcher_run(obeyed_run_);
  if (!same_message(before, attempt.control)) attempt.control_due = true;
  want(attempt, assignment.wanted(), now);
}

void NodeCore::apply_order(pb::Answer::Order order, TimePoint now) {
  if (order == pb::Answer::EXIT && !is_stopping()) on_stop_request(now);
  // If the restart fails, this daemon carries on, and takes work again once the order is withdrawn.
  const bool was_ordered = restart_ordered_;
  restart_ordered_ = order == pb::Answer::RESTART && !is_stopping();
  if (restart_ordered_ && !was_ordered) {
    say(Level::kInfo, "restarting, as part of a restart of the cluster");
    effects_.emplace_back(Quit{.restart = true});
  }
}

void NodeCore::on_launch(pb::Launch launch, TimePoint now) {
  const auto announcement = announced_.extract(AttemptId{launch.attempt_id()});
  if (!announcement) return;
  const auto& [assignment, grant_end] = announcement.mapped();
  Attempt& attempt = attempts_[announcement.key()];
  attempt.job = JobId{assignment.job_id()};
  attempt.report.set_attempt_id(launch.attempt_id());
  attempt.lease = DaemonLease(is_leased(launch));
  attempt.stop_grace = Duration(launch.spec().stop_grace());
  attempt.unstarted = std::move(launch);
  apply_assignment(assignment, grant_end, now);
}

void NodeCore::want(Attempt& attempt, pb::Wanted wanted, TimePoint now) {
  // A stop cannot be taken back, and a kill cannot be softened into a stop.
  if (is_stop(attempt.control.wanted())) wanted = std::max(wanted, attempt.control.wanted());
  if (wanted != attempt.control.wanted()) attempt.control_due = true;
  attempt.control.set_wanted(wanted);
  if (!is_stop(wanted)) return;
  const Duration copy_grace = attempt.report.copies().is_finishing() ? kFinalCopyGrace : 0s;
  const Duration hold = attempt.control.copies().is_preempted() ? kSavePatience : 0s;
  const Duration grace = wanted == pb::WANT_STOP ? hold + attempt.stop_grace + copy_grace : 0s;
  attempt.sweep_at = std::min(attempt.sweep_at, now + grace + kKeeperSlack);
}

void NodeCore::on_keeper_status(const pb::KeeperStatus& status) {
  const auto [entry, is_adopted] = attempts_.try_emplace(AttemptId{status.report().attempt_id()});
  Attempt& attempt = entry->second;
  if (is_adopted) {
    attempt.job = JobId{status.job_id()};
    attempt.stop_grace = Duration(status.stop_grace());
    attempt.has_keeper = true;
    attempt.control = status.control();
    attempt.lease = DaemonLease(status);
    attempt.lease.write_to(attempt.control);
    if (status.control().version() > applied_version_) {
      store_id_ = status.control().store_id();
      applied_version_ = status.control().version();
      obeyed_run_ = status.control().watcher_run();
    }
    if (status.pid() != 0) {
      say(Level::kInfo, fmt::format("job {}: adopted its keeper, pid {}", attempt.job, status.pid()));
    }
  }
  take_report(attempt, status.report());
}

void NodeCore::on_keeper_finished(const pb::AttemptReport& report) {
  const auto [entry, is_new] = attempts_.try_emplace(AttemptId{report.attempt_id()});
  Attempt& attempt = entry->second;
  if (is_new) attempt.ended_at = TimePoint();
  attempt.has_keeper = false;
  take_report(attempt, report);
}

void NodeCore::take_report(Attempt& attempt, const pb::AttemptReport& report) {
  const pb::AttemptReport before = std::exchange(attempt.report, report);
  // The first failure stands. A report from a sweep may not know of it.
  if (before.has_failure()) *attempt.report.mutable_failure() = before.failure();
  if (same_message(before, attempt.report)) return;
  const bool begins_final_copy = report.copies().is_finishing() && !before.copies().is_finishing();
  if (begins_final_copy && attempt.control.wanted() == pb::WANT_STOP && attempt.sweep_at != kNever)
    attempt.sweep_at += kFinalCopyGrace;
  report_due_ = true;
  const std::string job =
      attempt.job != JobId{} ? fmt::format("job {}", attempt.job) : "a job from before this daemon started";
  if (report.has_failure() && !before.has_failure()) {
    say(Level::kWarning, fmt::format("{}: {}", job, report.failure().text()));
  }
  if (report.cleanup_failure() != before.cleanup_failure()) say(Level::kWarning, report.cleanup_failure());
  if (report.survivors() != before.survivors()) {
    say(Level::kError, fmt::format("{}: cannot kill {}", job, report.survivors()));
  } else if (report.phase() == pb::AttemptReport::ENDED && before.phase() != report.phase()) {
    say(Level::kInfo, fmt::format("{}: no process is left", job));
  }
}

void NodeCore::on_contribution(const pb::Exchange& exchange) {
  keep_recent(contributions_[AttemptId{exchange.attempt_id()}], exchange);
  effects_.emplace_back(SendContribution{exchange});
}

void NodeCore::on_frozen(AttemptId attempt) {
  const auto found = attempts_.find(attempt);
  if (found == attempts_.end()) return;
  Attempt& frozen = found->second;
  frozen.lease.on_frozen();
  frozen.lease.write_to(frozen.control);
  frozen.control_due = true;
}

void NodeCore::on_stop_request(TimePoint now) {
  if (presence_ == pb::Heartbeat::LEFT) return;
  const bool again = presence_ == pb::Heartbeat::LEAVING;
  presence_ = pb::Heartbeat::LEAVING;
  say(Level::kInfo, again ? "asked again to stop: killing the ranks" : "stopping, and any ranks first");
  report_due_ = true;
  for (auto& attempt : attempts_ | std::views::values) {
    if (!attempt.is_live()) continue;
    attempt.control.set_stop_reason(fmt::format("scored on {} was told to stop", settings_.name));
    want(attempt, again ? pb::WANT_KILL : pb::WANT_STOP, now);
  }
}

void NodeCore::start_if_allowed(Attempt& attempt, TimePoint now) {
  if (!attempt.unstarted || !attempt.listed || is_stopping() || restart_ordered_) return;
  if (attempt.control.wanted() != pb::WANT_RUN || !attempt.lease.is_live(now)) return;
  // Ranks that the watcher gave up on still hold memory and ports that it thinks are free.
  const auto is_dying = [](const Attempt& other) { return other.is_live() && !other.listed; };
  if (std::ranges::any_of(attempts_ | std::views::values, is_dying)) return;
  const pb::Launch& launch = *attempt.unstarted;
  say(Level::kInfo, fmt::format("job {}: starting {} of attempt {}", attempt.job,
                                count_of(own_ranks(launch).count, "rank"), launch.earlier_attempts() + 1));
  effects_.emplace_back(StartKeeper{std::move(*attempt.unstarted)});
  attempt.unstarted.reset();
  attempt.has_keeper = true;
}

// Freezes the ranks when their lease lapses, and kills them when a stop is overdue. The keeper does both
// itself, so this matters only when the keeper is stopped or starved.
void NodeCore::enforce(AttemptId id, Attempt& attempt, TimePoint now) {
  const DaemonLease::Change change = attempt.lease.check(now);
  if (change == DaemonLease::Change::kLapsed) {
    effects_.emplace_back(FreezeRanks{id});
    say(Level::kWarning, fmt::format("job {}: its lease ran out {} ago, so its ranks are frozen", attempt.job,
                                     format_duration(now - attempt.lease.end())));
  } else if (change == DaemonLease::Change::kRenewed) {
    say(Level::kInfo, fmt::format("job {}: the watcher renewed its lease", attempt.job));
  }
  if (now >= attempt.sweep_at) {
    say(Level::kError, fmt::format("job {}: its keeper did not stop it in time; killing both", attempt.job));
    attempt.report.set_phase(pb::AttemptReport::KILLING);
    effects_.emplace_back(Sweep{id});
  }
}

void NodeCore::step_attempt(AttemptId id, Attempt& attempt, TimePoint now) {
  start_if_allowed(attempt, now);
  if (attempt.is_live() && attempt.control_due) {
    attempt.control_due = false;
    effects_.emplace_back(TellKeeper{id, attempt.control});
  }
  if (attempt.needs_enforcing()) enforce(id, attempt, now);
  if (attempt.report.phase() == pb::AttemptReport::ENDED) attempt.ended_at = std::min(attempt.ended_at, now);
  if (!attempt.report.survivors().empty() || !attempt.report.cleanup_failure().empty()) {
    attempt.leftovers_since = std::min(attempt.leftovers_since, now);
  }
}

bool NodeCore::may_forget(const Attempt& attempt) const {
  if (attempt.listed || attempt.has_keeper) return false;
  if (!trusts_lists_ && !attempt.unstarted) return false;
  // Survivors and failed cleanups matter even if the attempt no longer does, so they are reported until the
  // watcher that this node obeys has answered a heartbeat that named them.
  if (attempt.leftovers_since == kNever) return true;
  return refusal_.empty() && from_stamp(seen_echo_) > attempt.leftovers_since;
}

std::vector<NodeEffect> NodeCore::step(TimePoint now) {
  started_ = std::min(started_, now);
  for (auto& [id, attempt] : attempts_) {
    step_attempt(id, attempt, now);
    if (!may_forget(attempt) || attempt.unstarted) continue;
    effects_.emplace_back(Forget{id});
    contributions_.erase(id);
  }
  std::erase_if(attempts_, [this](const auto& entry) { return may_forget(entry.second); });

  const bool has_left = presence_ == pb::Heartbeat::LEAVING &&
                        std::ranges::none_of(attempts_ | std::views::values, &Attempt::has_keeper);
  if (has_left) presence_ = pb::Heartbeat::LEFT;
  if (has_left || report_due_ || now >= heartbeat_due()) {
    effects_.emplace_back(SendHeartbeat{make_heartbeat(now)});
  }
  // These must follow the heartbeat, because the watcher accepts a new connection by its first heartbeat.
  if (repeat_due_) repeat_contributions();
  if (has_left) effects_.emplace_back(Quit{.restart = false});
  return std::exchange(effects_, {});
}

void NodeCore::repeat_contributions() {
  repeat_due_ = false;
  for (const auto& recent : contributions_ | std::views::values) {
    for (const pb::Exchange& exchange : recent) effects_.emplace_back(SendContribution{exchange});
  }
}

pb::Heartbeat NodeCore::make_heartbeat(TimePoint now) {
  report_due_ = false;
  pb::Heartbeat heartbeat = settings_.identity;
  heartbeat.set_stamp(to_stamp(stamps_.next(now)));
  heartbeat.set_seen_run(seen_run_);
  heartbeat.set_seen_stamp(seen_stamp_);
  heartbeat.set_store_id(store_id_);
  heartbeat.set_applied_version(applied_version_);
  heartbeat.set_presence(presence_);
  heartbeat.set_refusal(refusal_);
  heartbeat.set_ports_unread(ports_unread_);
  heartbeat.mutable_ports()->Assign(ports_.begin(), ports_.end());
  for (const auto& [id, attempt] : attempts_) {
    if (attempt.unstarted) continue;
    *heartbeat.add_attempts() = attempt.report;
    const TimePoint ran_until = std::min(attempt.ended_at, attempt.lease.end());
    if (ran_until <= now) (*heartbeat.mutable_ran_until())[raw(id)] = to_stamp(ran_until);
  }
  last_beat_was_idle_ = heartbeat.attempts().empty();
  return heartbeat;
}

// The watchers expect the longer pause only after a heartbeat that reported no attempt.
TimePoint NodeCore::heartbeat_due() const {
  const bool is_idle = last_beat_was_idle_ && attempts_.empty() && announced_.empty();
  return stamps_.last() + std::max(settings_.heartbeat, is_idle ? idle_heartbeat_ : 0s);
}

std::map<AttemptId, std::vector<pb::Neighbor>> NodeCore::neighbors() const {
  std::map<AttemptId, std::vector<pb::Neighbor>> found;
  for (const auto& [id, attempt] : attempts_) {
    const bool has_started = attempt.report.phase() >= pb::AttemptReport::RUNNING;
    if (has_started && attempt.is_live() && attempt.listed && !attempt.neighbors.empty())
      found[id] = attempt.neighbors;
  }
  return found;
}

bool NodeCore::wants_standby(AttemptId attempt) const {
  if (attempts_.contains(attempt)) return attempts_.at(attempt).unstarted.has_value();
  return !is_stopping() && (announced_.contains(attempt) || std::ranges::count(foretold_, attempt) > 0);
}

TimePoint NodeCore::next_deadline() const {
  TimePoint next = heartbeat_due();
  for (const auto& attempt : attempts_ | std::views::values) {
    if (attempt.needs_enforcing()) next = std::min({next, attempt.sweep_at, attempt.lease.next_deadline()});
  }
  return next;
}

}  // namespace sc
