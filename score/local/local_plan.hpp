// Sizes a private cluster for a job, and writes its config.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "libbase/time/time.hpp"
#include "libcomm/proto/job.pb.h"

namespace sc {

inline constexpr std::uint32_t kMaxLocalNodes = 256;

struct LocalPlan {
  std::uint32_t job_nodes = 0;  // can exceed the cluster's, and the watcher then refuses the job
  std::uint32_t slots = 0;      // on each node
};

LocalPlan plan_local_job(const pb::JobSpec& spec, std::uint32_t cluster_nodes);
// How long a node may need to end the job: the ranks' grace, the removal of their containers, and --cleanup.
Duration time_to_stop(const pb::JobSpec& spec);
// "n1" for 0.
std::string local_node_name(std::size_t index);
// The key file and the state folder lie beside the config.
std::string local_config(std::uint16_t watcher_port, const std::vector<std::uint16_t>& node_ports,
                         std::uint32_t slots);

}  // namespace sc
