// Finds room for one waiting job after another in a pass's forecast: now, by displacing others, or later.
//
// Trying to fit a job costs a look at every node, and heartbeats wait meanwhile. So the planner counts its
// looks, and a pass ends when they are used up.
#pragma once

#include "scwatch/core/schedule/preemption.hpp"

namespace sc {

class Planner {
 public:
  struct Opening {
    Layout layout;
    bool joins_others = false;  // Some of its slots are held by sharing jobs.
  };

  Planner(Context& context, const Capacity& capacity, const std::vector<Job*>& placed)
      : context_(context), capacity_(capacity), forecast_(capacity, placed, context.now()) {}

  Forecast& forecast() { return forecast_; }
  bool has_looks_left() const;
  // Counts one look at every node that the caller is about to take. Returns whether any were left.
  bool take_looks();

  // Returns where the job could start now, without delaying any job that is in the forecast.
  std::optional<Opening> fit_now(const Job& job);
  // Returns where it could once the leaving jobs have gone, and which others must go too.
  std::optional<Displacement> fit_by_displacing(const Job& job);
  bool fits_if_idle(const Job& job);
  // Keeps later jobs from delaying this many attempts of one that fits if idle. Returns when the first of them
  // starts at the latest, or kNever if that is unknown.
  TimePoint reserve(Job& job, std::uint32_t attempts);

 private:
  using Time = std::vector<TimePoint>::const_iterator;

  Time find_earliest(const Job& job, const std::vector<TimePoint>& times);
  std::optional<Layout> fit(const Job& job, const Usage& used);
  std::optional<Opening> fit_by_sharing(const Job& job, const Forecast::Filter& counts);
  std::optional<Displacement> join_by_displacing(const Job& job, const std::vector<Hold>& yielding);
  std::optional<Layout> fit_later(const Job& job, TimePoint start);
  std::size_t looks_per_fit() const;

  Context& context_;
  const Capacity& capacity_;
  Forecast forecast_;
  std::size_t looks_ = 0;
  std::size_t looks_ahead_ = 0;  // These are counted apart, so that planning never keeps a job from starting.
};

}  // namespace sc
