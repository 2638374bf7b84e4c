// The list of attempts that each node should hold, and whether each should run, pause or stop.
//
// The lists hold only what is committed, so a node never acts on a decision that a crash could take back.
#pragma once

#include "scwatch/core/nodes/nodes.hpp"

namespace sc {

struct ListEntry {
  pb::Assignment assignment;
  int row = 0;  // The node's row in the attempt's plan.

  JobId job() const { return JobId{assignment.job_id()}; }
};

// A node holds standby interpreters for a job's next attempt.
struct StandbyEntry {
  AttemptId attempt{};
  int row = 0;              // The row of the present plan whose ranks it expects to get.
  std::size_t imports = 0;  // A hash of what they import.

  bool operator==(const StandbyEntry&) const = default;
};

class NodeLists {
 public:
  NodeLists(const Nodes& nodes, const pb::Batch& stored);

  const std::map<AttemptId, ListEntry>& of(const Node& node) const { return lists_[node.index()]; }
  const std::map<JobId, StandbyEntry>& standbys_of(const Node& node) const { return standbys_[node.index()]; }
  // Takes in the jobs of a committed batch. Returns the nodes whose list has changed.
  std::set<const Node*> update(const pb::Batch& batch);

 private:
  void put(const pb::JobRecord& job, const pb::Attempt& attempt, std::set<const Node*>& changed);
  void remove(JobId job, std::set<const Node*>& changed);
  std::map<const Node*, StandbyEntry> plan_standbys(const pb::JobRecord& job) const;
  void set_standbys(JobId job, const std::map<const Node*, StandbyEntry>& wanted,
                    std::set<const Node*>& changed);

  struct ListedAttempt {
    AttemptId id{};
    std::vector<const Node*> nodes;
  };

  const Nodes& nodes_;
  std::vector<std::map<AttemptId, ListEntry>> lists_;  // By the node's index.
  std::map<JobId, ListedAttempt> listed_;
  std::vector<std::map<JobId, StandbyEntry>> standbys_;  // By the node's index.
  std::map<JobId, std::vector<const Node*>> standby_nodes_;
};

}  // namespace sc
