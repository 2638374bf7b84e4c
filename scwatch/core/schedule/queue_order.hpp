// Merges the queue's lines into the order in which a pass looks at the jobs.
//
// A higher priority goes first. Among equals, a job that has run before goes first, and then the next job of
// the user who holds the smallest share of the cluster. That alone could starve a user who always holds a
// little, so one whom many starts have passed goes before those who hold less.
#pragma once

#include <functional>

#include "scwatch/core/schedule/capacity.hpp"

namespace sc {

class QueueOrder {
 public:
  // Says that the pass has no need to look at more new jobs with this demand.
  using IsSettled = std::function<bool(Demand)>;

  QueueOrder(Queue& queue, const Capacity& capacity, const std::vector<Job*>& placed);

  // Returns nothing at the end of the queue. Jobs may leave the queue between two calls.
  std::optional<JobId> next(const IsSettled& is_settled);
  // These three are about the job that next() has returned last. The first two add it to its user's share.
  void note_start(const Job& job);
  void note_wait(const Job& job);
  // Returns whether another user now goes first, so that an array should stop, and come up again later.
  bool put_back_if_outranked();

 private:
  // How far the pass has got in one line.
  struct Cursor {
    Queue::Line* line = nullptr;
    Amount* held = nullptr;            // By its user.
    std::optional<Queue::Entry> head;  // It is empty at the end of the line.
    bool has_waiter = false;
  };

  void open_next_priority();
  Cursor* best_cursor();
  bool goes_before(const Cursor& one, const Cursor& other) const;
  double share_of(const Amount& held) const;

  Queue& queue_;
  Amount total_;
  std::map<std::string_view, Amount> held_;  // By user.
  Queue::Lines::iterator unopened_;
  std::vector<Cursor> cursors_;  // Those of the present priority.
  Cursor* last_ = nullptr;
  Queue::Entry last_entry_;
};

}  // namespace sc
