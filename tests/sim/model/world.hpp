// The ground that a virtual cluster stands on: virtual time, chance, clocks and processes. Everything that
// happens follows from the seed.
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

// Work that is guarded by a token is dropped once the token has been destroyed or replaced.
using Token = std::shared_ptr<int>;
inline Token make_token() { return std::make_shared<int>(); }
Callback guarded(std::weak_ptr<int> token, Callback work);

class World {
 public:
  // Makes a world for the simulator.
  World(std::uint64_t seed, bool tracing) : random_(seed), tracing_(tracing) {}
  // Makes a world for a script. It has no chance: chance() is always false, and up_to() is always 0.
  World() : World(0, false) {
    has_chance_ = false;
    now_ = TimePoint(1h);
  }

  bool has_chance() const { return has_chance_; }
  const TimePoint& now() const { return now_; }
  void after(Duration delay, Callback callback) { due_.emplace(now_ + delay, std::move(callback)); }
  // Does all that is due in this much time, but stops at the first violation.
  void run_for(Duration length);

  // These avoid the standard distributions, whose results differ between libraries.
  std::uint64_t number() { return random_(); }
  std::uint32_t below(std::size_t limit) { return static_cast<std::uint32_t>(random_() % limit); }
  bool chance(unsigned percent) { return has_chance_ && below(100) < percent; }
  Duration up_to(Duration most);

  template <typename... Args>
  void trace(std::string_view who, fmt::format_string<Args...> text, Args&&... args) {
    if (!tracing_) return;
    fmt::print("{:10.6f} {:<8} {}\n", std::chrono::duration<double>(now_.time_since_epoch()).count(), who,
               fmt::format(text, std::forward<Args>(args)...));
  }
  // Records a violation unless the condition holds. Only the first is kept.
  void require(bool holds, const std::function<std::string()>& violation);
  const std::string& violation() const { return violation_; }

 private:
  std::mt19937_64 random_;
  bool tracing_;
  bool has_chance_ = true;
  TimePoint now_;
  std::multimap<TimePoint, Callback> due_;
  std::string violation_;
};

// One host's CLOCK_BOOTTIME. In a world with chance it has its own zero, and runs up to 3% fast or slow.
class Clock {
 public:
  explicit Clock(World& world);

  TimePoint read() const;
  // Returns how much of the world's time passes until this clock reads `local`.
  Duration until(TimePoint local) const;

 private:
  const World* world_;
  TimePoint booted_;
  Duration zero_;
  double rate_ = 1;
};

// A program with an event loop. While it is stalled its work piles up, and when it is destroyed that work is
// lost.
class Process {
 public:
  // `step` runs soon after any work, and at the deadline that it returns. It is late by up to `lateness`.
  Process(World& world, const Clock& clock, Duration lateness, std::function<TimePoint()> step);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process() = default;

  // Returns a function that hands work to this process, and does nothing once the process is gone.
  std::function<void(Callback)> inbox();
  void after(Duration delay, Callback work);
  void step();
  void step_soon();
  // Sets how long a step keeps the process busy. Work that arrives meanwhile shares the next step.
  void set_step_cost(Duration cost) { step_cost_ = cost; }
  void stall() { is_stalled_ = true; }
  void resume();
  bool is_stalled() const { return is_stalled_; }

 private:
  void run(Callback work);
  void wake_in(Duration delay);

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
