#include "scored/core/keeper_core.hpp"

#include <algorithm>
#include <csignal>
#include <ranges>

#include "libbase/exit_codes.hpp"
#include "libbase/text/signals.hpp"
#include "libbase/text/units.hpp"
#include "libbase/time/backoff.hpp"
#include "libcomm/job/job_spec.hpp"
#include "libcomm/job/plan.hpp"
#include "scored/core/role_launch.hpp"

namespace sc {
namespace {

using Kind = KeeperAction::Kind;

constexpr Backoff kRepeat{1ms, 1s};
// How long the scan of the job's program may take, and how long the PMIx server may take to become ready.
constexpr Duration kStartLimit = 60s;
// What finished ranks leave behind, such as a `tee`, gets a moment to end by itself, and then a short grace.
constexpr Duration kLeftoverWait = 200ms;
constexpr Duration kLeftoverGrace = 1s;
constexpr std::size_t kMaxWaitingSignals = 64;
// This is long enough for every keeper on the host to notice the lack of memory, and to show its job's size.
constexpr Duration kComparisonTime = 250ms;
// A rank that is deep in the kernel is slow to come to rest, but runs none of its own code meanwhile. So the
// next job's turn waits only this long for it.
constexpr Duration kRestLimit = 1s;

Words greetings_in_world(const pb::Launch& launch, const pb::Exchange& everyone, std::uint32_t world) {
  const auto line_of = [&](std::uint32_t row) {
    if (std::cmp_greater_equal(row, everyone.parts_size())) return std::string();
    const auto lines = split(everyone.parts(static_cast<int>(row)), '\n');
    return std::string(world < lines.size() ? lines[world] : "");
  };
  Words greetings;
  if (world == 0) {
    while (std::ssize(greetings) < everyone.parts_size())
      greetings.push_back(line_of(static_cast<std::uint32_t>(greetings.size())));
  } else {
    for (const std::uint32_t row : launch.roles(static_cast<int>(world - 1)).rows())
      greetings.push_back(line_of(row));
  }
  return greetings;
}

}  // namespace

KeeperCore::KeeperCore(const pb::Launch& launch) : launch_(&launch), worlds_{{0, {}}}, lease_(launch) {
  for (std::uint32_t first_local = 0; const pb::Seat& seat : own_seats(launch)) {
    seats_.emplace_back(launch.spec(), seat, first_local);
    worlds_.try_emplace(world_of(launch.spec(), seat.role()));
    first_local += seat.ranks();
  }
  report_.set_attempt_id(launch.attempt_id());
}

void KeeperCore::on_control(const pb::Control& control, TimePoint now) {
  control_ = control;
  lease_.extend(control);
  if (control.take_lease()) report_.set_lease_taken(true);
  const bool frozen_by_scored = lease_.notice_outside_freeze(control);
  // This matters even before the first rank, since one that was started in a frozen cgroup would stay frozen.
  if (frozen_by_scored && !frozen_) {
    begin_freeze(now);
    repeat_at_ = now;
  }
  for (const auto& signal : control.signals()) {
    if (signal.serial() <= last_signal_serial_) continue;
    last_signal_serial_ = signal.serial();
    if (signals_.size() < kMaxWaitingSignals) signals_.push_back(signal.number());
  }
  for (SeatSteps& seat : seats_) seat.on_job_states(control.roles(), now);
  if (control.wanted() != pb::WANT_STOP && control.wanted() != pb::WANT_KILL) return;
  Duration grace = control.wanted() == pb::WANT_STOP ? stop_grace() : 0s;
  // The ranks have their whole grace after a signal that was held back.
  if (grace > 0s && control.copies().is_preempted()) grace += kSavePatience;
  if (control.stop_reason().empty()) {
    begin_stop(grace, now);
  } else {
    abandon(control.stop_reason(), grace, now);
  }
}

void KeeperCore::on_daemon_gone(TimePoint now) {
  orphaned_until_ = std::min(orphaned_until_, now + Duration(launch_->orphan_limit()));
}

void KeeperCore::on_prepared(TimePoint now) {
  start_stage_ = StartStage::kScanning;
  start_deadline_ = now + kStartLimit;
}

void KeeperCore::on_scanned(MpiKind mpi, std::optional<pb::Failure> obstacle, std::uint32_t world) {
  worlds_.at(world).on_scanned(mpi);
  ++scans_done_;
  if (!obstacle && scans_done_ < seats_.size()) return;
  start_deadline_ = kNever;
  // A node that cannot run the program withholds its greeting, so that no rank starts anywhere.
  start_stage_ = obstacle ? StartStage::kWaiting : StartStage::kGreetingDue;
  if (obstacle) on_failure(std::move(*obstacle));
}

std::string KeeperCore::greeting() const {
  Words lines(worlds_.rbegin()->first + 1);
  for (const auto& [index, world] : worlds_) lines[index] = world.greeting();
  return join(lines, "\n");
}

bool KeeperCore::on_gathered(const pb::Exchange& everyone, TimePoint now) {
  const auto world = worlds_.find(everyone.world());
  if (world == worlds_.end() || everyone.parts().empty() || !world->second.finish_round(everyone.round()))
    return false;
  if (everyone.world() == 0 && everyone.round() == 0) finish_start_round(everyone, now);
  return true;
}

void KeeperCore::finish_start_round(const pb::Exchange& everyone, TimePoint now) {
  for (auto& [index, world] : worlds_) {
    if (index == 0 && has_separate_worlds(launch_->spec())) continue;
    const Words greetings = greetings_in_world(*launch_, everyone, index);
    auto agreed = index == 0 ? agree_on_start(*launch_, greetings)
                             : agree_on_start(launch_of_role(*launch_, index - 1), greetings);
    if (!agreed) {
      return on_failure(
          make_failure(pb::Failure::CANNOT_START, kExitRuntime, agreed.error().message, to_stamp(now)));
    }
    world.on_agreed(std::move(*agreed));
  }
  start_stage_ = StartStage::kAgreed;
}

void KeeperCore::on_pmix_ready(std::uint32_t world) {
  worlds_.at(world).set_pmix(WorldSteps::Pmix::kReady);
  if (std::ranges::count(worlds_ | std::views::values, WorldSteps::Pmix::kStarting, &WorldSteps::pmix) == 0)
    start_deadline_ = kNever;
}

void KeeperCore::on_pmix_failed(std::string_view what, TimePoint now) {
  start_deadline_ = kNever;
  if (ranks_are_over()) return;
  abandon(fmt::format("the PMIx server on {} {}", launch_->node(), what), stop_grace(), now);
}

void KeeperCore::on_rank_exit(std::uint32_t local_rank, int wait_status, TimePoint now, bool after_oom_kill) {
  const int code = exit_code_of(wait_status);
  const auto seat =
      std::ranges::find_if(seats_, [&](const SeatSteps& one) { return one.has_rank(local_rank); });
  if (!seat->on_rank_exit(code == 0)) {
    std::string how = code == 0 ? "ended, which a service must not do" : describe_exit(wait_status);
    // This compares exit codes, not signals, because a shell passes its child's death on as an exit status.
    if (after_oom_kill && code == 128 + SIGKILL) how = "was killed by the kernel: out of memory (OOM)";
    on_failure(make_failure(pb::Failure::RANK, code == 0 ? kExitFailure : code,
                            fmt::format("{} {}", name_of(local_rank), how), to_stamp(now),
                            rank_of(local_rank)));
  }
  await_leftovers(now);
}

void KeeperCore::on_seat_empty(std::uint32_t seat, TimePoint now) {
  seats_.at(seat).on_no_process_left();
  await_leftovers(now);
}

// sccopy would be stopped with the leftovers, so their time begins only when it is done.
void KeeperCore::await_leftovers(TimePoint now) {
  if (are_seats_over() && !copier_.is_running()) stop_leftovers_at_ = now + kLeftoverWait;
}

void KeeperCore::on_copier_exit(const std::string& how, TimePoint now) {
  const bool is_news = copier_.is_needed() && !how.empty();
  copier_.on_exit();
  await_leftovers(now);
  if (!is_news || stopping()) return;
  on_failure(make_failure(pb::Failure::NODE, kExitRuntime, fmt::format("sccopy on {} {}", launch_->node(), how),
                          to_stamp(now)));
  begin_stop(stop_grace(), now);
}

// Every job that is short of memory freezes, so that none grows. The largest is killed, and the others thaw if
// that was enough. There is no grace: at the speed at which a GPU fills memory, the host would lock up first.
void KeeperCore::on_memory(const MemoryReading& memory, TimePoint now) {
  if (memory.available >= launch_->min_free_memory()) {
    short_since_ = kNever;
    return;
  }
  if (!short_of_memory() || memory.larger_is_short) largest_since_ = now;
  short_since_ = std::min(short_since_, now);
  const bool may_be_spared = memory.has_rivals && has_started() && now < short_since_ + kill_timeout();
  if (may_be_spared && now < largest_since_ + kComparisonTime) return;
  abandon(fmt::format("{} ran low on memory: {} is available, and the job's minimum is {}", launch_->node(),
                      format_size(memory.available), format_size(launch_->min_free_memory())),
          0s, now);
}

void KeeperCore::on_failure(pb::Failure failure) {
  if (!report_.has_failure() && !stopping()) *report_.mutable_failure() = std::move(failure);
}

void KeeperCore::replace_dead_keeper(const pb::Failure& failure, TimePoint now) {
  on_failure(failure);
  begin_stop(0s, now);
}

void KeeperCore::abandon(const std::string& why, Duration grace, TimePoint now) {
  if (!are_seats_over()) on_failure(make_failure(pb::Failure::NODE, kExitRuntime, why, to_stamp(now)));
  begin_stop(grace, now);
}

void KeeperCore::on_survivors(std::string description) {
  report_.set_survivors(std::move(description));
  report_.set_phase(pb::AttemptReport::ENDED);
}

void KeeperCore::on_cleaned_up(std::string failures) {
  report_.set_cleanup_failure(std::move(failures));
  is_cleaned_up_ = true;
}

void KeeperCore::begin_stop(Duration grace, TimePoint now) {
  kill_at_ = std::min(kill_at_, now + grace);
  if (grace == 0s) has_grace_ = false;
  for (SeatSteps& seat : seats_) seat.stop(now);
  report_.set_phase(std::max(report_.phase(), pb::AttemptReport::STOPPING));
}

void KeeperCore::check_deadlines(TimePoint now) {
  // A frozen PMIx server cannot become ready, so its time starts afresh at the thaw.
  if (start_deadline_ != kNever && frozen_) start_deadline_ = now + kStartLimit;
  if (now >= start_deadline_ && awaits_scan()) {
    abandon(fmt::format("reading the program and its settings on {} took more than {}; check the file "
                        "systems there",
                        launch_->node(), format_duration(kStartLimit)),
            0s, now);
  } else if (now >= start_deadline_) {
    on_pmix_failed("was not ready within " + format_duration(kStartLimit), now);
  }
  if (now >= orphaned_until_) {
    abandon(fmt::format("scored on {} stayed away for {}, so the ranks there were killed", launch_->node(),
                        format_duration(Duration(launch_->orphan_limit()))),
            0s, now);
  }
  for (SeatSteps& seat : seats_) {
    if (seat.take_survival(now)) await_leftovers(now);
  }
  if (now >= stop_leftovers_at_ && !stopping()) begin_stop(std::min(stop_grace(), kLeftoverGrace), now);
}

TimePoint KeeperCore::kill_time() const {
  return stopping() && has_grace_ && copier_.is_finishing() ? kill_at_ + kFinalCopyGrace : kill_at_;
}

KeeperLease::Verdict KeeperCore::judge(TimePoint now) const {
  const bool paused = control_.wanted() == pb::WANT_PAUSE && !stopping();
  return lease_.judge(now >= kill_time(), paused || short_of_memory(), now);
}

std::optional<KeeperAction> KeeperCore::next_action(TimePoint now) {
  // A greeting starts no process, so it needs no grant.
  if (start_stage_ == StartStage::kGreetingDue) {
    start_stage_ = StartStage::kWaiting;
    return KeeperAction{Kind::kGreet};
  }
  check_deadlines(now);
  if (!has_processes_ && ranks_are_over()) report_.set_phase(pb::AttemptReport::ENDED);
  report_rounds(now);
  if (ended()) return {};
  const KeeperLease::Verdict verdict = judge(now);
  if (verdict == KeeperLease::Verdict::kKill) return keep_killing(now);
  if (verdict == KeeperLease::Verdict::kFreeze) return keep_frozen(now);
  return keep_running(now);
}

void KeeperCore::report_rounds(TimePoint now) {
  report_.clear_rounds_joined();
  for (const auto& [index, world] : worlds_) {
    if (!ended() && now < world.round_slow_at()) continue;
    report_.mutable_rounds_joined()->Resize(static_cast<int>(index), 0);
    report_.add_rounds_joined(world.rounds_joined());
  }
}

std::optional<KeeperAction> KeeperCore::keep_killing(TimePoint now) {
  if (report_.phase() != pb::AttemptReport::KILLING) {
    report_.set_phase(pb::AttemptReport::KILLING);
    kill_at_ = now;
    repeats_ = 0;
  } else if (now >= kill_at_ + kill_timeout()) {
    return KeeperAction{Kind::kGiveUp};
  } else if (now < repeat_at_) {
    return {};
  }
  repeat_at_ = now + kRepeat.delay(repeats_++);
  return KeeperAction{Kind::kKillAll};
}

void KeeperCore::begin_freeze(TimePoint now) {
  frozen_ = true;
  frozen_at_ = now;
  repeats_ = 0;
}

bool KeeperCore::awaits_rest() const {
  return control_.wanted() == pb::WANT_PAUSE && control_.freeze_request() > report_.freeze_done();
}

std::optional<KeeperAction> KeeperCore::keep_frozen(TimePoint now) {
  if (awaits_rest() && (!has_processes_ || (frozen_ && now >= frozen_at_ + kRestLimit))) on_at_rest();
  if (!has_processes_ || (frozen_ && now < repeat_at_)) return {};
  if (!frozen_) begin_freeze(now);
  repeat_at_ = now + kRepeat.delay(repeats_++);
  return KeeperAction{Kind::kFreeze};
}

std::optional<KeeperAction> KeeperCore::keep_running(TimePoint now) {
  if (auto action = steer_copier(now)) return action;
  // The stop signal goes out before the thaw, so that it is the first thing that a frozen rank sees.
  if (auto action = stop_seats(now)) return action;
  if (frozen_) {
    frozen_ = false;
    return KeeperAction{Kind::kThaw};
  }
  if (auto action = keep_starting(now)) return action;
  // A user's signal waits until there are ranks to receive it.
  if (!has_started() || signals_.empty()) return {};
  const int signal = signals_.front();
  signals_.pop_front();
  return KeeperAction{Kind::kSignalRanks, signal};
}

// Gives each seat its stop signal when its turn has come. In a stop of the whole attempt, the last seat's
// signal also goes to the processes that belong to none.
std::optional<KeeperAction> KeeperCore::stop_seats(TimePoint now) {
  if (stopping() && copier_.holds_stop_signal()) return {};
  int last_signal = launch_->spec().stop_signal();
  for (int index = 0; SeatSteps & seat : seats_) {
    const bool is_due = seat.is_due_for_signal(now);
    if (is_due) seat.on_signalled(now);
    if (is_due && !(stopping() && std::ranges::all_of(seats_, &SeatSteps::is_signalled)))
      return KeeperAction{Kind::kSignalSeat, index};
    if (is_due) last_signal = options_of(launch_->spec(), seat.role()).stop_signal();
    if (!is_due && seat.take_due_kill(now)) return KeeperAction{Kind::kKillSeat, index};
    ++index;
  }
  if (!stopping() || stop_signalled_ || !std::ranges::all_of(seats_, &SeatSteps::is_signalled)) return {};
  stop_signalled_ = true;
  // The attempt's grace allows for every role to use all of its own, which those before these may not have.
  kill_at_ = std::min(kill_at_, std::ranges::max(seats_ | std::views::transform(&SeatSteps::kill_time)));
  return KeeperAction{Kind::kSignalAll, last_signal};
}

std::optional<KeeperAction> KeeperCore::steer_copier(TimePoint now) {
  const auto step = copier_.next(
      {.are_stopping = stopping(),
       .are_frozen = frozen_,
       .are_preempted = control_.copies().is_preempted(),
       .take_turns = launch_->spec().share(),
       .have_ended = ranks_are_over() && std::ranges::all_of(seats_, &SeatSteps::have_ranks_ended),
       .have_succeeded = std::ranges::all_of(seats_, &SeatSteps::has_succeeded) && !report_.has_failure()},
      now);
  if (!step) return {};
  if (*step == CopierSteps::Step::kStart) has_processes_ = true;
  return KeeperAction{Kind::kSteerCopier, static_cast<int>(*step)};
}

std::optional<KeeperAction> KeeperCore::keep_starting(TimePoint now) {
  if (start_stage_ != StartStage::kAgreed || ranks_are_over()) return {};
  for (auto& [index, world] : worlds_) {
    if (world.pmix() == WorldSteps::Pmix::kPortDue) {
      world.set_pmix(WorldSteps::Pmix::kListening);
      return KeeperAction{Kind::kOpenPmixPort, static_cast<int>(index)};
    }
    if (world.pmix() == WorldSteps::Pmix::kStartDue) {
      world.set_pmix(WorldSteps::Pmix::kStarting);
      start_deadline_ = now + kStartLimit;
      has_processes_ = true;
      return KeeperAction{Kind::kStartPmixServer, static_cast<int>(index)};
    }
  }

  for (SeatSteps& seat : seats_) {
    if (worlds_.at(world_of(launch_->spec(), seat.role())).holds_ranks_back()) continue;
    // A role that waits for another counts as running, since this node has done its part of the start.
    report_.set_phase(pb::AttemptReport::RUNNING);
    const auto local_rank = seat.start_next();
    if (!local_rank) continue;
    has_processes_ = true;
    return KeeperAction{Kind::kStartRank, static_cast<int>(*local_rank)};
  }
  return {};
}

TimePoint KeeperCore::next_deadline(TimePoint now) const {
  const bool killing = report_.phase() == pb::AttemptReport::KILLING;
  TimePoint next = kNever;
  const auto consider = [&](TimePoint when) { next = when > now ? std::min(next, when) : next; };
  for (const TimePoint when :
       {lease_.end(), start_deadline_, orphaned_until_, stop_leftovers_at_, copier_.next_deadline(),
        killing ? kill_at_ + kill_timeout() : kill_time(), killing || frozen_ ? repeat_at_ : kNever}) {
    consider(when);
  }
  for (const WorldSteps& world : worlds_ | std::views::values) consider(world.round_slow_at());
  for (const SeatSteps& seat : seats_) consider(seat.next_deadline());
  return next;
}

bool KeeperCore::may_start_ranks(TimePoint now) const {
  return judge(now) == KeeperLease::Verdict::kRun && !frozen_ && !stopping();
}

std::uint32_t KeeperCore::rank_of(std::uint32_t local_rank) const {
  return own_ranks(*launch_).first + local_rank;
}

std::string KeeperCore::name_of(std::uint32_t local_rank) const {
  const auto seat =
      std::ranges::find_if(seats_, [&](const SeatSteps& one) { return one.has_rank(local_rank); });
  return fmt::format("{} on {}", seat->name_of(local_rank), launch_->node());
}

pb::KeeperStatus KeeperCore::status() const {
  pb::KeeperStatus status;
  *status.mutable_report() = report_;
  for (const SeatSteps& seat : seats_) {
    if (has_roles(launch_->spec())) *status.mutable_report()->add_roles() = seat.state();
  }
  // During the cleanup the attempt is not gone yet, and in this phase scored does not freeze its processes.
  if (needs_cleanup()) status.mutable_report()->set_phase(pb::AttemptReport::KILLING);
  *status.mutable_control() = control_;
  status.set_job_id(launch_->job_id());
  status.set_leased(is_leased(*launch_) || report_.lease_taken());
  status.set_stop_grace(launch_->spec().stop_grace());
  status.set_owner(launch_->spec().user().name());
  status.set_has_containers(has_containers(launch_->spec()));
  status.set_has_cleanup(has_cleanup(launch_->spec()));
  return status;
}

}  // namespace sc
