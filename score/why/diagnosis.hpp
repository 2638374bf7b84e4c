// Works out from a job's record and the cluster's events what failed first. It uses no socket or clock.
#pragma once

#include <optional>
#include <vector>

#include "libbase/text/text.hpp"
#include "libbase/time/time.hpp"
#include "libcomm/proto/status.pb.h"

namespace sc {

using Events = std::vector<pb::Event>;

// Returns whether an attempt with this ending was stopped on purpose.
inline bool is_planned_ending(std::string_view ending) {
  return ending == "cancelled" || ending == "maintenance" || ending == "growth" || ending == "preempted";
}

struct Phase {
  std::string name;  // One of detection, pause, stop, fence, queue, link_wait and restart.
  std::chrono::milliseconds length{};
  std::string remark;
};

struct RankOnNode {
  std::string node;
  std::uint32_t rank = 0;
};

struct Diagnosis {
  pb::JobView job;
  std::optional<pb::JobView>
      array;  // It is set if `job` is the first failed task of the array that was asked about.
  // Except for `links` and `stragglers`, the rest is empty unless an attempt was stopped, or is paused for a
  // lost node.
  std::optional<pb::Attempt> attempt;
  // The attempt's ending, "link_failed", "partitioned", "gpu_failed", or the cause of a node's loss.
  std::string kind;
  pb::Fault first;
  bool is_certain = true;  // It is false if a link, a cut or a GPU is blamed for its timing alone.
  std::vector<pb::Fault> effects;
  std::uint32_t more_effects = 0;
  Events rank_states;
  Events links;
  Events stragglers;
  std::vector<Phase> timeline;
  // The rank whose last lines explain the failure best.
  std::optional<RankOnNode> output_rank;
};

struct NodeDiagnosis {
  pb::NodeView node;
  std::optional<pb::Event> failure;  // The latest one.
  Events events;
  std::vector<std::uint64_t> jobs;  // The jobs in which this node failed first.
};

// Diagnoses attempt `number`, or the last attempt that failed if `number` is 0.
Diagnosis diagnose_job(const pb::JobView& job, std::uint32_t number, const Events& events, WallTime now);
NodeDiagnosis diagnose_node(const pb::NodeView& node, const pb::Status& status, const Events& events);
// Returns the job id or the node of the latest failure, or else the latest job, or else "". With `user`, only
// that user's jobs count.
std::string find_last_failure(const pb::Status& status, const Events& events,
                              const std::optional<std::string>& user);
// Returns the usual cause of a failure whose last lines are known not to name it.
std::optional<std::string> advice_for(const Words& last_lines);

}  // namespace sc
