// An index of the jobs that wait for slots, so that a pass need not look into each of them.
//
// Each user has a line for each priority. In a line, jobs that have run before come first, and then the others
// as they were submitted. schedule/queue_order.hpp merges the lines.
#pragma once

#include <map>
#include <set>

#include "scwatch/core/jobs/job.hpp"

namespace sc {

class Queue {
 public:
  struct Entry {
    bool is_new = false;
    JobId id{};
    Demand demand{};

    bool operator<(const Entry& other) const {
      return is_new != other.is_new ? other.is_new : BySubmission()(id, other.id);
    }
  };
  struct Line {
    std::set<Entry> entries;
    // These two are readings of starts().
    std::uint64_t opened_at = 0;
    std::uint64_t served_at = 0;  // It stays 0 until the line's first job has started.
  };
  struct LineName {
    std::int32_t priority = 0;
    std::string user;

    // The highest priority comes first.
    bool operator<(const LineName& other) const {
      return priority != other.priority ? priority > other.priority : user < other.user;
    }
  };
  using Lines = std::map<LineName, Line>;

  void add(const Job& job);
  // Leaves the job's line in place even if it is empty, since a pass may be going through it.
  void remove(const Job& job);
  void drop_empty_lines();
  // Counts the start of a job, or of a task. `was_first` says that it passed no job of its own line.
  void count_start(Line& line, bool was_first);

  Lines& lines() { return lines_; }
  std::uint64_t starts() const { return starts_; }
  // Returns how many jobs with this demand wait for their first attempt.
  std::uint32_t count_new(Demand demand) const { return new_jobs_.contains(demand) ? new_jobs_.at(demand) : 0; }
  // Returns the queued jobs that have run before.
  const std::set<JobId, BySubmission>& restarts() const { return restarts_; }

 private:
  Lines lines_;
  std::set<JobId, BySubmission> restarts_;
  std::map<Demand, std::uint32_t> new_jobs_;
  std::uint64_t starts_ = 0;
};

}  // namespace sc
