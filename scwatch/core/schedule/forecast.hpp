// Who holds which slots from now on, and until when, as far as time limits tell. A pass begins with the jobs
// that are placed, and adds what it promises to those that wait. Whatever a later job gets must fit beside all
// of that, which is why it can delay none of them.
#pragma once

#include <functional>

#include "scwatch/core/schedule/capacity.hpp"

namespace sc {

// What one job has of one node, for some time.
struct Hold {
  enum class Kind : std::uint8_t {
    kPlaced,
    kLeaving,   // The job is stopping, and will not want it back at once.
    kClaimed,   // The job starts here as soon as the links are stable, or those who are leaving have gone.
    kReserved,  // The job waits, and may start here later.
  };

  Kind kind{};
  Job* job = nullptr;  // It is null for what stopping jobs need of the nodes that they will move to.
  std::size_t node = 0;
  Amount amount;
  TimePoint from;
  TimePoint until = kNever;
  bool may_yield = false;  // A job of a higher priority may have it.

  bool yields_to(const Job& other) const {
    return may_yield && job->spec().priority() < other.spec().priority();
  }
};

class Forecast {
 public:
  using Filter = std::function<bool(const Hold&)>;

  Forecast(const Capacity& capacity, const std::vector<Job*>& placed, TimePoint now);

  TimePoint now() const { return now_; }
  const std::vector<Hold>& holds() const { return holds_; }
  // Returns when the job would be gone at the latest if it ran from `from` on, or kNever if that is unknown.
  static TimePoint end_of(const Job& job, TimePoint from);
  // Returns the present, and then each time at which a hold ends.
  std::vector<TimePoint> turning_points() const;
  // Returns the most that the chosen holds take of each node at any moment from `from` until `until`.
  Usage peak(TimePoint from, TimePoint until, const Filter& counts) const;

  // Adds what the jobs that are stopping to restart need of other nodes.
  void add_moves(const std::vector<Job*>& placed);
  // Adds a job that is placed, or replaces what is known of one whose stop has just begun.
  void add_placed(Job& job);
  void replace_placed(Job& job);
  void add(Hold::Kind kind, Job& job, const Layout& layout, TimePoint from);
  // Reserves all that this many attempts of the job could ever take of each of its nodes, for good. That is for
  // a job of which nobody can say where and when it will start.
  void reserve_everywhere(Job& job, std::uint32_t attempts, TimePoint from);

 private:
  const Capacity& capacity_;
  TimePoint now_;
  std::vector<Hold> holds_;
};

}  // namespace sc
