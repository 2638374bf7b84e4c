// Works out from a job's record and the cluster's events what failed first. Knows no socket or clock.
#pragma once

#include <optional>
#include <vector>

#include "libbase/text/text.hpp"
#include "libbase/time/time.hpp"
#include "libcomm/proto/status.pb.h"

namespace sc {

using Events = std::vector<pb::Event>;

struct Phase {
  std::string name;  // detection, pause, stop, fence, queue, link_wait or restart
  std::chrono::milliseconds length{};
  std::string remark;
};

// Whose last lines explain the failure best.
struct Witness {
  std::string node;
  std::uint32_t rank = 0;
};

struct Diagnosis {
  pb::JobView job;
  // The rest is empty unless an attempt was stopped, or is paused for a lost node; `links` aside.
  std::optional<pb::Attempt> attempt;
  std::string kind;  // the attempt's ending, "link_failed", or a cause of a node's loss
  pb::Fault first;
  bool is_certain = true;  // a link is blamed for its timing alone
  std::vector<pb::Fault> effects;
  std::uint32_t more_effects = 0;
  Events rank_states;
  Events links;
  std::vector<Phase> timeline;
  std::optional<Witness> witness;
};

struct NodeDiagnosis {
  pb::NodeView node;
  std::optional<pb::Event> failure;  // the latest
  Events events;
  std::vector<std::uint64_t> jobs;  // that it was the first to fail in
};

// Of attempt `number`, or if that is 0, of the last that failed.
Diagnosis diagnose_job(const pb::JobView& job, std::uint32_t number, const Events& events, WallTime now);
NodeDiagnosis diagnose_node(const pb::NodeView& node, const pb::Status& status, const Events& events);
// The job id or the node of the latest failure, or else the latest job; empty if there is none. With `user`,
// only that user's jobs count.
std::string find_last_failure(const pb::Status& status, const Events& events,
                              const std::optional<std::string>& user);

}  // namespace sc
