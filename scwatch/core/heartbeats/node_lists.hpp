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

class NodeLists {
 public:
  NodeLists(const Nodes& nodes, const pb::Batch& stored);

  const std::map<AttemptId, ListEntry>& of(const Node& node) const { return lists_[node.index()]; }
  // Takes in the jobs of a committed batch. Returns the nodes whose list has changed.
  std::set<const Node*> update(const pb::Batch& batch);

 private:
  void put(const pb::JobRecord& job, const pb::Attempt& attempt, std::set<const Node*>& changed);
  void remove(JobId job, std::set<const Node*>& changed);

  struct ListedAttempt {
    AttemptId id{};
    std::vector<const Node*> nodes;
  };

  const Nodes& nodes_;
  std::vector<std::map<AttemptId, ListEntry>> lists_;  // By the node's index.
  std::map<JobId, ListedAttempt> listed_;
};

}  // namespace sc
