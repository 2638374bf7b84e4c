// Tracks the difference between what the watcher has decided and what the store holds.
//
// A decision reaches a node or a user only once it is committed. One commit is open at a time, and all that is
// decided meanwhile shares the next. The owner of each stored record marks it here whenever it changes.
#pragma once

#include <functional>
#include <optional>
#include <set>

#include "scwatch/core/state/agenda.hpp"
#include "scwatch/core/state/effects.hpp"

namespace sc {

class Journal {
 public:
  // The records that have changed since the last commit began.
  struct Marks {
    std::set<JobId> jobs;
    std::set<std::string> nodes;
  };

  Journal(Agenda& agenda, Effects& effects, const pb::ClusterRecord& stored);

  // These return the cluster's own record: as decided, and as the store holds it.
  const pb::ClusterRecord& decided() const { return decided_; }
  const pb::ClusterRecord& committed() const { return committed_; }
  // Returns the cluster's record for changing, and marks it for the next commit.
  pb::ClusterRecord& edit();

  // These mark a record for the next commit, which is then due at once, and ask for a pass.
  void mark_job(JobId job);
  void mark_node(const std::string& name);
  // Marks a job for a change that nothing waits for, so that it can share a later commit.
  void mark_job_lazily(JobId job);

  // Returns the version that the store had when this watcher started.
  std::uint64_t loaded_version() const { return loaded_version_; }
  // Returns the version whose commit makes all that has been decided so far durable.
  std::uint64_t decided_version() const { return decided_.version() + (is_urgent_ ? 1 : 0); }
  bool is_saved() const { return decided_version() == committed_.version(); }
  // Returns whether so many jobs wait for the next commit that work on yet more should wait for it too. That
  // keeps each commit, and so each step, short.
  bool is_crowded() const { return is_urgent_ && marks_.jobs.size() >= kCrowdedJobs; }

  // Begins a commit if one is due and none is open. `add_records` must put the marked records in the batch.
  void commit_if_due(const std::function<void(const Marks&, pb::Batch&)>& add_records);
  // Returns the batch that is now durable, without its specs.
  pb::Batch finish_commit();

  // Returns why the open commit is failing or slow, or an empty string if all is well.
  const std::string& trouble() const { return trouble_; }
  void on_trouble(const std::string& what);

 private:
  static constexpr std::size_t kCrowdedJobs = 256;

  void make_urgent();

  Agenda& agenda_;
  Effects& effects_;
  pb::ClusterRecord decided_;
  pb::ClusterRecord committed_;
  std::uint64_t loaded_version_;
  Marks marks_;
  bool is_urgent_ = false;
  TimePoint lazy_deadline_ = kNever;
  std::optional<pb::Batch> open_commit_;
  std::string trouble_;
};

}  // namespace sc
