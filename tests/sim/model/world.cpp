#include "tests/sim/model/world.hpp"

#include <utility>

namespace sc::sim {

Callback guarded(std::weak_ptr<int> token, Callback work) {
  return [weak = std::move(token), work = std::move(work)] {
    if (!weak.expired()) work();
  };
}

void World::run_for(Duration length) {
  const TimePoint end = now_ + length;
  while (violation_.empty() && !due_.empty() && due_.begin()->first <= end) {
    const auto next = due_.extract(due_.begin());
    now_ = next.key();
    next.mapped()();
  }
  if (violation_.empty()) now_ = end;
}

void World::require(bool holds, const std::function<std::string()>& violation) {
  if (holds || !violation_.empty()) return;
  violation_ = violation();
  trace("BROKEN", "{}", violation_);
}

Duration World::up_to(Duration most) {
  if (!has_chance_) return 0s;
  return Duration(random_() % static_cast<std::uint64_t>(most.count() + 1));
}

Clock::Clock(World& world) : world_(&world), booted_(world.now()), zero_(booted_.time_since_epoch()) {
  if (!world.has_chance()) return;
  zero_ = 10s + world.up_to(1h);
  rate_ = 0.97 + world.below(61) / 1000.0;
}

TimePoint Clock::read() const {
  return TimePoint(zero_ + std::chrono::duration_cast<Duration>((world_->now() - booted_) * rate_));
}

Duration Clock::until(TimePoint local) const {
  return std::chrono::duration_cast<Duration>(std::max(local - read(), Duration()) / rate_) + 2ns;
}

Process::Process(World& world, const Clock& clock, Duration lateness, std::function<TimePoint()> step)
    : world_(world), clock_(clock), lateness_(lateness), step_(std::move(step)) {
  step_soon();
}

std::function<void(Callback)> Process::inbox() {
  return [self = std::weak_ptr(self_)](Callback work) {
    if (const auto alive = self.lock()) (*alive)->run(std::move(work));
  };
}

void Process::after(Duration delay, Callback work) {
  world_.after(delay, [deliver = inbox(), work = std::move(work)] { deliver(work); });
}

void Process::run(Callback work) {
  if (is_stalled_) return parked_.push_back(std::move(work));
  work();
  step_soon();
}

void Process::resume() {
  is_stalled_ = false;
  // A loop that wakes may look at its timer before its sockets.
  if (world_.chance(50)) step();
  for (auto& work : std::exchange(parked_, {})) run(std::move(work));
  wakes_at_ = kNever;
  step_soon();
}

void Process::step_soon() { wake_in(world_.up_to(50us)); }

void Process::wake_in(Duration delay) {
  delay = std::max(delay, busy_until_ - world_.now());
  const TimePoint when = world_.now() + delay;
  if (when >= wakes_at_) return;
  wakes_at_ = when;
  world_.after(delay, [self = std::weak_ptr(self_), when] {
    const auto alive = self.lock();
    if (alive && (*alive)->wakes_at_ == when && !(*alive)->is_stalled_) (*alive)->step();
  });
}

void Process::step() {
  constexpr unsigned kSpinning = 1000;
  wakes_at_ = kNever;
  busy_until_ = world_.now() + step_cost_;
  const TimePoint deadline = step_();
  overdue_steps_ = deadline <= clock_.read() ? overdue_steps_ + 1 : 0;
  world_.require(overdue_steps_ < kSpinning, [] { return "P3: a loop spins"; });
  if (deadline != kNever) wake_in(clock_.until(deadline) + world_.up_to(lateness_));
}

}  // namespace sc::sim
