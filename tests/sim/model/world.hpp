// Virtual time, chance and processes. Everything that happens follows from the seed.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <random>
#include <vector>

#include <fmt/core.h>

#include "libbase/time/time.hpp"

namespace sc::sim {

using Callback = std::function<void()>;

class World {
 public:
  World(std::uint64_t seed, bool tracing) : random_(seed), tracing_(tracing) {}

  TimePoint now() const { return now_; }
  void after(Duration delay, Callback callback) { due_.emplace(now_ + delay, std::move(callback)); }
  // Also returns at the first violation.
  void run_for(Duration length);

  // Not the standard distributions, whose results differ between libraries.
  std::uint64_t number() { return random_(); }
  std::uint32_t below(std::size_t limit) { return static_cast<std::uint32_t>(random_() % limit); }
  bool chance(unsigned percent) { return below(100) < percent; }
  Duration up_to(Duration most) { return Duration(random_() % static_cast<std::uint64_t>(most.count() + 1)); }

  template <typename... Args>
  void trace(std::string_view who, fmt::format_string<Args...> text, Args&&... args) {
    if (!tracing_) return;
    fmt::print("{:10.6f} {:<8} {}\n", std::chrono::duration<double>(now_.time_since_epoch()).count(), who,
               fmt::format(text, std::forward<Args>(args)...));
  }
  void require(bool holds, const std::function<std::string()>& violation);
  const std::string& violation() const { return violation_; }

 private:
  std::mt19937_64 random_;
  bool tracing_;
  TimePoint now_;
  std::multimap<TimePoint, Callback> due_;
  std::string violation_;
};

// One host's CLOCK_BOOTTIME. It has its own zero, and runs up to 3% fast or slow.
class Clock {
 public:
  explicit Clock(World& world);

  TimePoint read() const;
  // How much real time passes until it reads `local`.
  Duration until(TimePoint local) const;

 private:
  const World* world_;
  TimePoint booted_;
  Duration zero_;
  double rate_;
};

// Something with an event loop. While it is stalled its work piles up, and when it is destroyed that is lost.
class Process {
 public:
  // `step` runs soon after any work, and at the deadline that it returns. It is late by up to `lateness`.
  Process(World& world, const Clock& clock, Duration lateness, std::function<TimePoint()> step);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process() = default;

  // A function that hands work to this process, for as long as it lives.
  std::function<void(Callback)> inbox();
  void after(Duration delay, Callback work);
  void step_soon();
  // Work that comes within this long of a step shares the next one.
  void set_step_cost(Duration cost) { step_cost_ = cost; }
  void stall() { is_stalled_ = true; }
  void resume();
  bool is_stalled() const { return is_stalled_; }

 private:
  void run(Callback work);
  void wake_in(Duration delay);
  void step();

  World& world_;
  const Clock& clock_;
  Duration lateness_;
  std::function<TimePoint()> step_;
  std::shared_ptr<Process*> self_ = std::make_shared<Process*>(this);
  std::vector<Callback> parked_;
  Duration step_cost_{};
  TimePoint busy_until_;
  TimePoint wakes_at_ = kNever;
  unsigned overdue_steps_ = 0;
  bool is_stalled_ = false;
};

}  // namespace sc::sim
