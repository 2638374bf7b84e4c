#include "tests/sim/model/attempt.hpp"

#include <array>
#include <csignal>

#include "libcomm/job/job_spec.hpp"
#include "libcomm/job/plan.hpp"
#include "scored/core/role_launch.hpp"

namespace sc::sim {
namespace {

// A keeper may be a quarter of the timeout late. This fits the shortest timeout, with room for drifting clocks.
constexpr Duration kKeeperLateness = 40ms;
constexpr Duration kOutputInterval = 200ms;
// Ranks take at least this long to obey the stop signal, so that a script can see a job in its stop.
constexpr Duration kShortestStop = 2ms;

}  // namespace

Attempt::Attempt(World& world, Observer& observer, const Clock& clock, const HostDefects& defects,
                 pb::Launch started)
    : launch(std::move(started)),
      core(launch),
      role_(core.seat(0).role()),
      own_launch_(has_roles(launch.spec()) ? launch_of_role(launch, role_) : launch),
      world_(world),
      observer_(observer),
      clock_(clock),
      defects_(defects),
      progress_(own_launch_, own_ranks(own_launch_).first) {
  if (own_launch_.spec().argv_size() > 1)
    exits_after_ = std::stoll(own_launch_.spec().argv(1)) * 1ms + world.up_to(50ms);
}

void Attempt::fork_keeper(const pb::KeeperStart& start) {
  keeper_ = std::make_unique<Process>(world_, clock_, kKeeperLateness, [this] { return step(); });
  if (start.has_inherited_failure()) {
    core = KeeperCore(launch);
    core.replace_dead_keeper(start.inherited_failure(), clock_.read());
    greeting_.reset();
    cleanup_ends_ = kNever;
  } else if (defects_.hung_mounts == 0) {
    core.on_prepared(clock_.read());
    const MpiKind found = world_.chance(20) ? MpiKind::kOpenMpi : MpiKind::kUnknown;
    keeper_->after(world_.up_to(1ms), [this, found] { core.on_scanned(found, {}, own_launch_.world()); });
  }
}

void Attempt::link(Link link) {
  link_ = std::move(link);
  keeper_->after(0s, [this] {
    published_.clear();
    if (link_ && greeting_) link_->on_contribution(*greeting_);
  });
}

void Attempt::unlink() {
  link_.reset();
  if (keeper_) keeper_->step_soon();
}

void Attempt::tell(const pb::Control& control) {
  if (keeper_) keeper_->after(10us, [this, control] { core.on_control(control, clock_.read()); });
}

void Attempt::on_gathered(const pb::Exchange& everyone) {
  if (keeper_) keeper_->after(10us, [this, everyone] { core.on_gathered(everyone, clock_.read()); });
}

TimePoint Attempt::step() {
  const TimePoint now = clock_.read();
  if (link_) {
    core.on_daemon_connected();
  } else {
    core.on_daemon_gone(now);
  }
  const bool has_processes = ranks_ == Ranks::kRunning || ranks_ == Ranks::kFrozen || is_stuck();
  if (core.seat(0).awaits_last_process() && !has_processes) core.on_seat_empty(0, now);
  while (const auto action = core.next_action(now)) carry_out(*action);
  if (core.awaits_saved_stacks()) core.on_stacks_saved();
  progress_.set_running(core.ranks_run(), now);
  if (core.needs_cleanup() && cleanup_ends_ == kNever) {
    cleanup_ends_ = launch.spec().cleanup().empty() ? now : now + world_.up_to(300ms);
  }
  if (now >= cleanup_ends_) core.on_cleaned_up({});
  publish();
  if (core.needs_cleanup()) return cleanup_ends_;
  if (!core.may_exit()) {
    return std::min(core.next_deadline(now),
                    watches_progress(own_launch_.spec()) ? progress_.next_deadline(now) : kNever);
  }
  exit_record_ = status().report();
  // A process cannot be destroyed from within its own step.
  world_.after(0s, guarded(alive_, [this] { kill_keeper(); }));
  return kNever;
}

pb::KeeperStatus Attempt::status() const {
  pb::KeeperStatus made = core.status();
  if (watches_progress(own_launch_.spec())) {
    *made.mutable_report()->add_progress() = progress_.report(clock_.read());
    made.mutable_report()->mutable_progress(0)->set_role(role_);
  }
  return made;
}

void Attempt::publish() {
  if (!link_) return;
  const pb::KeeperStatus latest = status();
  std::string report = latest.report().SerializeAsString();
  if (report == published_) return;
  published_ = std::move(report);
  link_->on_status(latest);
}

void Attempt::carry_out(const KeeperAction& action) {
  using Kind = KeeperAction::Kind;
  // Before the ranks start, the only process is the PMIx server, which any signal ends.
  const bool is_signal = action.kind == Kind::kSignalAll || action.kind == Kind::kKillAll;
  if (is_signal && ranks_ == Ranks::kUnstarted) return core.on_no_process_left();
  switch (action.kind) {
    case Kind::kGreet: return greet();
    case Kind::kStartPmixServer:
      return keeper_->after(world_.up_to(20ms), [this] { core.on_pmix_ready(own_launch_.world()); });
    case Kind::kStartRank: return action.value == 0 ? start_ranks() : void();
    case Kind::kFreeze:
      freeze_ranks();
      if (core.awaits_rest()) core.on_at_rest();
      return;
    case Kind::kThaw:
      if (ranks_ == Ranks::kFrozen) set_ranks(Ranks::kRunning);
      return;
    case Kind::kSignalSeat:
    case Kind::kSignalAll: return signal_to_stop();
    case Kind::kKillSeat:
    case Kind::kKillAll: return kill_ranks();
    case Kind::kGiveUp: return core.on_survivors("pid 42");
    case Kind::kOpenPmixPort:
    case Kind::kSteerCopier:
    case Kind::kSignalRanks: return;
  }
}

void Attempt::start_ranks() {
  set_ranks(Ranks::kRunning);
  if (is_checked(role_at(launch.spec(), role_)))
    keeper_->after(world_.up_to(300ms), [this] { core.on_ready(0); });
}

void Attempt::greet() {
  pb::Exchange part;
  part.set_attempt_id(launch.attempt_id());
  part.set_round(core.join_round(clock_.read()));
  part.add_parts(core.greeting());
  if (row_count(launch) == 1) return on_gathered(part);
  greeting_ = part;
  if (link_) link_->on_contribution(part);
}

void Attempt::signal_to_stop() {
  observer_.on_stop_signal(launch);
  if (is_unkillable() || defects_.ranks_ignore_stop || world_.chance(30)) return;
  exits_after_ = work_.elapsed(world_.now()) + kShortestStop + world_.up_to(200ms);
  exit_status_ = SIGTERM;
  is_hung_ = false;
  schedule_work();
}

void Attempt::set_ranks(Ranks state) {
  constexpr std::array kNames{"unstarted", "running", "frozen", "stuck", "done", "dead"};
  ranks_ = state;
  world_.trace(launch.node(), "the ranks of job {}, attempt {}, are {}", JobId{launch.job_id()},
               launch.earlier_attempts() + 1, kNames.at(static_cast<std::size_t>(state)));
  observer_.on_ranks(launch, state);
  work_.set_running(state == Ranks::kRunning, world_.now());
  schedule_work();
}

void Attempt::schedule_work() {
  schedule_ = make_token();
  if (ranks_ != Ranks::kRunning || is_hung_) return;
  if (watches_progress(own_launch_.spec())) schedule_output();
  if (!exits_after_) return;
  world_.after(std::max(work_.reaches(*exits_after_) - world_.now(), Duration()),
               guarded(schedule_, [this] { end_ranks(exit_status_); }));
}

void Attempt::schedule_output() {
  const Duration worked = work_.elapsed(world_.now());
  world_.after(kOutputInterval - worked % kOutputInterval, guarded(schedule_, [this] {
                 keeper_->after(0s, [this] { progress_.on_output(clock_.read()); });
                 schedule_output();
               }));
}

void Attempt::end_ranks(int wait_status) {
  set_ranks(wait_status == 0 ? Ranks::kSucceeded : Ranks::kGone);
  if (!keeper_) return;
  keeper_->after(world_.up_to(1ms), [this, wait_status] {
    for (std::uint32_t local_rank = 0; local_rank < own_ranks(launch).count; ++local_rank) {
      core.on_rank_exit(local_rank, wait_status, clock_.read());
      progress_.on_rank_exit(local_rank, clock_.read());
    }
    core.on_no_process_left();
  });
}

void Attempt::freeze_ranks() {
  if (ranks_ == Ranks::kRunning) set_ranks(Ranks::kFrozen);
}

void Attempt::exit_ranks(int wait_status) {
  if (ranks_ == Ranks::kRunning) end_ranks(wait_status);
}

bool Attempt::hang_ranks() {
  if (ranks_ != Ranks::kRunning || !watches_progress(own_launch_.spec())) return false;
  is_hung_ = true;
  schedule_work();
  return true;
}

void Attempt::kill_ranks() {
  if (ranks_ != Ranks::kRunning && ranks_ != Ranks::kFrozen) return;
  if (is_unkillable()) {
    set_ranks(Ranks::kStuck);
  } else {
    end_ranks(SIGKILL);
  }
}

void Attempt::kill_keeper() {
  keeper_.reset();
  kill_ranks();
  if (link_) link_->on_closed();
  link_.reset();
}

void Attempt::power_off() {
  link_.reset();
  kill_keeper();
  if (is_stuck()) set_ranks(Ranks::kGone);
  // The exit record is not synced to disk, so it may be lost.
  if (world_.chance(50)) exit_record_.reset();
}

}  // namespace sc::sim
