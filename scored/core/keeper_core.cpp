#include "scored/core/keeper_core.hpp"

#include <csignal>
#include <numeric>

#include "libbase/exit_codes.hpp"
#include "libbase/text/signals.hpp"
#include "libbase/text/units.hpp"
#include "libbase/time/backoff.hpp"
#include "libcomm/job/job_spec.hpp"

namespace sc {
namespace {

using Kind = KeeperAction::Kind;

constexpr Backoff kRepeat{1ms, 1s};
// What finished ranks leave behind, such as a `tee`, gets a moment to end by itself, then a short grace.
constexpr Duration kLinger = 200ms;
constexpr Duration kLeftoverGrace = 1s;
constexpr std::size_t kMaxWaitingSignals = 64;
// To report every round would cost a heartbeat for each barrier.
constexpr Duration kSlowRound = 1s;
// Long enough for every keeper on the host to read the memory, and to show its job's size.
constexpr Duration kComparisonTime = 250ms;

}  // namespace

KeeperCore::KeeperCore(const pb::Launch& launch)
    : node_(launch.node()),
      first_rank_(std::accumulate(launch.ranks_per_node().begin(),
                                  launch.ranks_per_node().begin() + launch.position(), 0U)),
      rank_count_(launch.ranks_per_node(static_cast<int>(launch.position()))),
      stop_signal_(launch.spec().stop_signal()),
      stop_grace_(launch.spec().stop_grace()),
      orphan_limit_(launch.orphan_limit()),
      kill_timeout_(launch.kill_timeout()),
      min_free_memory_(launch.min_free_memory()),
      lease_until_(needs_lease(launch.spec()) ? TimePoint() : kNever) {
  report_.set_attempt_id(launch.attempt_id());
}

void KeeperCore::on_control(const pb::Control& control, TimePoint now) {
  lease_until_ = std::max(lease_until_, from_stamp(control.lease_until()));
  paused_ = control.wanted() == pb::WANT_PAUSE;
  if (std::exchange(frozen_token_, control.frozen_token()) != control.frozen_token() && !frozen_) {
    // Even with no rank yet: one that was started in a frozen cgroup would stay frozen.
    frozen_ = true;
    repeats_ = 0;
    repeat_at_ = now;
  }
  for (const auto& signal : control.signals()) {
    if (signal.serial() <= last_signal_serial_) continue;
    last_signal_serial_ = signal.serial();
    if (signals_.size() < kMaxWaitingSignals) signals_.push_back(signal.number());
  }
  if (control.wanted() != pb::WANT_STOP && control.wanted() != pb::WANT_KILL) return;
  const Duration grace = control.wanted() == pb::WANT_STOP ? stop_grace_ : 0s;
  control.stop_reason().empty() ? begin_stop(grace, now) : abandon(control.stop_reason(), grace, now);
}

void KeeperCore::on_daemon_gone(TimePoint now) {
  orphaned_until_ = std::min(orphaned_until_, now + orphan_limit_);
}

std::uint32_t KeeperCore::join_round(TimePoint now) {
  round_slow_at_ = now + kSlowRound;
  return rounds_joined_++;
}

bool KeeperCore::finish_round(std::uint32_t round) {
  if (round != rounds_finished_ || rounds_finished_ == rounds_joined_) return false;
  if (++rounds_finished_ == rounds_joined_) round_slow_at_ = kNever;
  return true;
}

void KeeperCore::on_rank_exit(std::uint32_t local_rank, int wait_status, TimePoint now, bool after_oom_kill) {
  if (const int code = exit_code_of(wait_status); code != 0) {
    // A shell passes its child's death on as an exit status.
    const bool for_memory = after_oom_kill && code == 128 + SIGKILL;
    const std::string how =
        for_memory ? "was killed by the kernel: out of memory (OOM)" : describe_exit(wait_status);
    on_failure(make_failure(pb::Failure::RANK, code,
                            fmt::format("rank {} on {} {}", rank_of(local_rank), node_, how), to_stamp(now),
                            rank_of(local_rank)));
  }
  if (++exited_ == rank_count_) tidy_at_ = now + kLinger;
}

// Every job that is short freezes, so that none grows. The largest is killed, and the others thaw if that was
// enough. There is no grace: at the speed that a GPU fills memory, the host would freeze first.
void KeeperCore::on_memory(const MemoryReading& memory, TimePoint now) {
  if (memory.available >= min_free_memory_) {
    short_since_ = kNever;
    return;
  }
  if (!short_of_memory() || memory.larger_is_short) largest_since_ = now;
  short_since_ = std::min(short_since_, now);
  const bool may_be_spared = memory.has_rivals && started_ > 0 && now < short_since_ + kill_timeout_;
  if (may_be_spared && now < largest_since_ + kComparisonTime) return;
  abandon(fmt::format("{} ran low on memory: {} is available, and the job's minimum is {}", node_,
                      format_size(memory.available), format_size(min_free_memory_)),
          0s, now);
}

void KeeperCore::on_failure(pb::Failure failure) {
  if (!report_.has_failure() && !stopping()) *report_.mutable_failure() = std::move(failure);
}

void KeeperCore::abandon(const std::string& why, Duration grace, TimePoint now) {
  if (exited_ < rank_count_) on_failure(make_failure(pb::Failure::NODE, kExitRuntime, why, to_stamp(now)));
  begin_stop(grace, now);
}

void KeeperCore::on_survivors(std::string description) {
  report_.set_survivors(std::move(description));
  report_.set_phase(pb::AttemptReport::ENDED);
}

void KeeperCore::begin_stop(Duration grace, TimePoint now) {
  kill_at_ = std::min(kill_at_, now + grace);
  report_.set_phase(std::max(report_.phase(), pb::AttemptReport::STOPPING));
}

std::optional<KeeperAction> KeeperCore::next_action(TimePoint now) {
  if (now >= orphaned_until_) {
    abandon(fmt::format("scored on {} stayed away for {}, so the ranks there were killed", node_,
                        format_duration(orphan_limit_)),
            0s, now);
  }
  if (now >= tidy_at_ && !stopping()) begin_stop(std::min(stop_grace_, kLeftoverGrace), now);
  if (!populated_ && ranks_are_over()) report_.set_phase(pb::AttemptReport::ENDED);
  report_.set_rounds_joined(ended() || now >= round_slow_at_ ? rounds_joined_ : 0);
  if (ended()) return {};
  // A kill needs no thaw, so ranks whose lease has lapsed never run again.
  if (now >= kill_at_) return keep_killing(now);
  if (now >= lease_until_ || short_of_memory() || (paused_ && !stopping())) return keep_frozen(now);
  return keep_running();
}

std::optional<KeeperAction> KeeperCore::keep_killing(TimePoint now) {
  if (report_.phase() != pb::AttemptReport::KILLING) {
    report_.set_phase(pb::AttemptReport::KILLING);
    kill_at_ = now;
    repeats_ = 0;
  } else if (now >= kill_at_ + kill_timeout_) {
    return KeeperAction{Kind::kGiveUp};
  } else if (now < repeat_at_) {
    return {};
  }
  repeat_at_ = now + kRepeat.delay(repeats_++);
  return KeeperAction{Kind::kKillAll};
}

std::optional<KeeperAction> KeeperCore::keep_frozen(TimePoint now) {
  if (!populated_ || (frozen_ && now < repeat_at_)) return {};
  if (!std::exchange(frozen_, true)) repeats_ = 0;
  repeat_at_ = now + kRepeat.delay(repeats_++);
  return KeeperAction{Kind::kFreeze};
}

std::optional<KeeperAction> KeeperCore::keep_running() {
  // Before the thaw, so that the signal is the first thing a frozen rank sees.
  if (stopping() && !std::exchange(stop_signalled_, true)) return KeeperAction{Kind::kSignalAll, stop_signal_};
  if (std::exchange(frozen_, false)) return KeeperAction{Kind::kThaw};
  if (!peers_ready_) return {};
  if (started_ < rank_count_ && !stopping()) {
    populated_ = true;
    report_.set_phase(pb::AttemptReport::RUNNING);
    return KeeperAction{Kind::kStartRank, static_cast<int>(started_++)};
  }
  if (signals_.empty()) return {};
  const int signal = signals_.front();
  signals_.pop_front();
  return KeeperAction{Kind::kSignalRanks, signal};
}

TimePoint KeeperCore::next_deadline(TimePoint now) const {
  const bool killing = report_.phase() == pb::AttemptReport::KILLING;
  TimePoint next = kNever;
  for (const TimePoint when :
       {lease_until_, orphaned_until_, tidy_at_, round_slow_at_, killing ? kill_at_ + kill_timeout_ : kill_at_,
        killing || frozen_ ? repeat_at_ : kNever}) {
    if (when > now) next = std::min(next, when);
  }
  return next;
}

}  // namespace sc
