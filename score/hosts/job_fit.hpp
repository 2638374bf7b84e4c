// Fits a job to the hosts that the user named: how many nodes it takes, and how many slots each host needs.
#pragma once

#include "libbase/config/config.hpp"
#include "libcomm/proto/job.pb.h"
#include "score/hosts/hosts.hpp"

namespace sc {

struct ClusterSize {
  std::uint32_t job_nodes = 0;  // This can exceed the cluster's nodes, and the watcher then refuses the job.
  std::uint32_t slots = 0;      // On each node.
};

// Spreads the job evenly over a private cluster whose hosts state no slots.
ClusterSize size_cluster(const pb::JobSpec& spec, std::uint32_t cluster_nodes);
// Completes the job's shape for a private cluster, and gives every host its slots.
Result<> fit_to_hosts(pb::JobSpec& spec, Hosts& hosts);
// Makes the hosts the job's node list, for a configured cluster.
Result<> fit_to_nodes(pb::JobSpec& spec, const Hosts& hosts, const Config& config);
// Returns whether these hosts are enough for the job. Each must already have its slots.
bool can_hold(const pb::JobSpec& spec, const Hosts& hosts);
// Returns a note if the job leaves stated slots empty that mpirun would have filled.
std::optional<std::string> unused_slots_note(const pb::JobSpec& spec, const Hosts& hosts);

}  // namespace sc
