#include "tests/sim/attempt.hpp"

#include <csignal>

#include "libcomm/job/job_spec.hpp"

namespace sc::sim {
namespace {

// Within the quarter of the shortest timeout that P1 allows, less the clocks' drift.
constexpr Duration kKeeperLateness = 40ms;
constexpr Duration kOutputInterval = 200ms;

}  // namespace

Attempt::Attempt(World& world, Referee& referee, const Clock& clock, pb::Launch launch)
    : world_(world),
      referee_(referee),
      clock_(clock),
      launch_(std::move(launch)),
      core_(launch_),
      progress_(launch_, core_.rank_of(0)),
      exits_after_(std::stoll(launch_.spec().argv(1)) * 1ms + world.up_to(50ms)) {}

void Attempt::fork_keeper(bool joins_barrier) {
  keeper_ = std::make_unique<Process>(world_, clock_, kKeeperLateness, [this] { return step(); });
  has_joined_ = joins_barrier;
  if (!has_joined_) return;
  core_.join_round(clock_.read());
  if (launch_.ranks_per_node_size() == 1) on_gathered();
}

void Attempt::contribute() const {
  pb::Exchange part;
  part.set_attempt_id(launch_.attempt_id());
  part.add_parts("0");
  if (link_ && has_joined_ && launch_.ranks_per_node_size() > 1) link_->on_contribution(part);
}

void Attempt::link(Link link) {
  link_ = std::move(link);
  keeper_->after(0s, [this] {
    published_.clear();
    contribute();
  });
}

void Attempt::unlink() {
  link_.reset();
  if (keeper_) keeper_->step_soon();
}

void Attempt::tell(const pb::Control& control) {
  if (!keeper_) return;
  keeper_->after(10us, [this, control] {
    control_ = control;
    core_.on_control(control, clock_.read());
  });
}

void Attempt::on_gathered() {
  if (keeper_)
    keeper_->after(10us, [this] {
      if (core_.finish_round(0)) core_.on_peers_ready();
    });
}

TimePoint Attempt::step() {
  link_ ? core_.on_daemon_connected() : core_.on_daemon_gone(clock_.read());
  while (const auto action = core_.next_action(clock_.read())) carry_out(*action);
  progress_.set_running(core_.ranks_run(), clock_.read());
  publish();
  if (!core_.ended()) {
    return std::min(core_.next_deadline(clock_.read()),
                    watches_progress(launch_.spec()) ? progress_.next_deadline(clock_.read()) : kNever);
  }
  exit_record_ = report();
  world_.after(0s, [this, alive = std::weak_ptr(alive_)] {
    if (!alive.expired()) kill_keeper();
  });
  return kNever;
}

pb::AttemptReport Attempt::report() const {
  pb::AttemptReport made = core_.report();
  if (watches_progress(launch_.spec())) *made.mutable_progress() = progress_.report(clock_.read());
  return made;
}

void Attempt::publish() {
  pb::KeeperStatus status;
  *status.mutable_report() = report();
  const std::string news = status.SerializeAsString();
  if (!link_ || std::exchange(published_, news) == news) return;
  *status.mutable_control() = control_;
  status.set_job_id(launch_.job_id());
  status.set_leased(needs_lease(launch_.spec()));
  status.set_stop_grace(launch_.spec().stop_grace());
  link_->on_status(status);
}

void Attempt::carry_out(const KeeperAction& action) {
  using Kind = KeeperAction::Kind;
  switch (action.kind) {
    case Kind::kStartRank: return set_ranks(Ranks::kRunning);
    case Kind::kFreeze: return freeze_ranks();
    case Kind::kThaw:
      if (ranks_ == Ranks::kFrozen) set_ranks(Ranks::kRunning);
      return;
    case Kind::kKillAll: return kill_ranks();
    case Kind::kGiveUp: return core_.on_survivors("pid 42");
    case Kind::kSignalRanks: return;
    case Kind::kSignalAll:
      if (is_unkillable_ || world_.chance(30)) return;
      exits_after_ = work_.elapsed(world_.now()) + world_.up_to(200ms);
      exit_status_ = SIGTERM;
      is_hung_ = false;
      return plan_work();
  }
}

void Attempt::set_ranks(Ranks state) {
  constexpr std::array kNames{"unstarted", "running", "frozen", "stuck", "done", "dead"};
  ranks_ = state;
  world_.trace(launch_.node(), "the ranks of job {}, attempt {}, are {}", launch_.job_id(),
               launch_.earlier_attempts() + 1, kNames.at(static_cast<std::size_t>(state)));
  referee_.on_ranks(launch_, state);
  work_.set_running(state == Ranks::kRunning, world_.now());
  plan_work();
}

void Attempt::plan_work() {
  plan_ = std::make_shared<int>();
  if (ranks_ != Ranks::kRunning || is_hung_) return;
  if (watches_progress(launch_.spec())) plan_output();
  world_.after(std::max(work_.reaches(exits_after_) - world_.now(), Duration()),
               [this, plan = std::weak_ptr(plan_)] {
                 if (!plan.expired()) exit_ranks(exit_status_);
               });
}

void Attempt::plan_output() {
  const Duration worked = work_.elapsed(world_.now());
  world_.after(kOutputInterval - worked % kOutputInterval, [this, plan = std::weak_ptr(plan_)] {
    if (plan.expired()) return;
    keeper_->after(0s, [this] { progress_.on_output(clock_.read()); });
    plan_output();
  });
}

void Attempt::exit_ranks(int wait_status) {
  set_ranks(wait_status == 0 ? Ranks::kSucceeded : Ranks::kDead);
  if (!keeper_) return;
  keeper_->after(world_.up_to(1ms), [this, wait_status] {
    core_.on_rank_exit(0, wait_status, clock_.read());
    progress_.on_rank_exit(0, clock_.read());
    core_.on_no_process_left();
  });
}

void Attempt::freeze_ranks() {
  if (ranks_ == Ranks::kRunning) set_ranks(Ranks::kFrozen);
}

void Attempt::crash_ranks() {
  if (ranks_ == Ranks::kRunning) exit_ranks(SIGSEGV);
}

void Attempt::hang_ranks() {
  if (ranks_ != Ranks::kRunning || !watches_progress(launch_.spec())) return;
  referee_.excuse_hang(launch_.job_id());
  is_hung_ = true;
  plan_work();
}

void Attempt::stall_keeper() {
  referee_.excuse_hang(launch_.job_id());
  keeper_->stall();
}

void Attempt::kill_ranks() {
  if (ranks_ == Ranks::kRunning || ranks_ == Ranks::kFrozen)
    is_unkillable_ ? set_ranks(Ranks::kStuck) : exit_ranks(SIGKILL);
}

void Attempt::kill_keeper() {
  keeper_.reset();
  kill_ranks();
  if (link_) std::exchange(link_, std::nullopt)->on_closed();
}

void Attempt::power_off() {
  link_.reset();
  kill_keeper();
  if (is_stuck()) set_ranks(Ranks::kDead);
  // It was never synced.
  if (world_.chance(50)) exit_record_.reset();
}

}  // namespace sc::sim
