// The records of the jobs that ended most recently.
//
// Tasks are counted apart from jobs, so that a sweep pushes out no other history. Failed tasks are counted
// apart from the rest, since they are the ones that users ask about.
#pragma once

#include <array>
#include <deque>
#include <functional>
#include <map>
#include <ranges>

#include "scwatch/core/state/journal.hpp"

namespace sc {

class EndedJobs {
 public:
  static constexpr std::size_t kKeptJobs = 1000;
  static constexpr std::size_t kKeptTasks = 4000;

  explicit EndedJobs(Journal& journal) : journal_(journal) {}

  // Records must be added in the order that their jobs ended.
  void add(pb::JobRecord record);
  // Forgets the oldest records beyond the limits, except those that are needed, or have results to be fetched.
  void forget_oldest(const std::function<bool(JobId)>& is_needed);

  auto all() const { return std::views::values(records_); }
  // An array counts once.
  std::size_t count_unfetched() const;
  // These return null if there is no such record. edit() marks the record for the store.
  const pb::JobRecord* find(JobId id) const;
  const pb::JobRecord* find_submitted_by(std::uint64_t request) const;
  pb::JobRecord* edit(JobId id);
  // Returns up to `most` of an array's tasks whose revision is above `revision`, in the order of their
  // revisions.
  std::vector<const pb::JobView*> tasks_after(JobId array, std::uint64_t revision, std::size_t most) const;
  // Returns the jobs for a status: the latest ones or else all, and those yet to be fetched.
  std::vector<ShownJob> show(bool shows_all);

 private:
  enum Kind : std::uint8_t { kJobs, kFailedTasks, kOtherTasks };

  void forget(const pb::JobView& view);

  Journal& journal_;
  std::map<JobId, pb::JobRecord> records_;
  std::array<std::deque<const pb::JobRecord*>, 3> in_order_;             // By kind.
  std::map<std::pair<JobId, std::uint64_t>, const pb::JobView*> tasks_;  // By their array and revision.
  std::map<JobId, std::shared_ptr<const pb::JobView>> summaries_;        // Those in the last status.
};

}  // namespace sc
