// Runs inside a Slurm allocation: finds its nodes, builds the srun command that reaches one, and filters the
// variables that ranks see. Every `environment` here is a list of NAME=VALUE entries.
#pragma once

#include <map>

#include "score/hosts/hosts.hpp"

namespace sc {

using GpuCounts = std::map<std::string, unsigned>;
// Reads each node's number of GPUs from the output of `scontrol --details show job`.
GpuCounts parse_gpu_counts(std::string_view job_details);

// Returns the allocation's nodes, or none outside an allocation.
Result<Hosts> slurm_hosts(const Words& environment);
// Returns the command that starts `sh` on the node. It is a step of its own, so no other node's death ends it.
Words slurm_shell_on(const std::string& node, const Words& environment, unsigned gpus = 0);
// Returns whether each step must name its GPUs. A step inherits the job's request, which fits only if it is for
// each node.
bool steps_need_gpu_counts(const Words& environment);
// Removes the variables about the caller's own task or node, which frameworks would mistake for the rank's.
Words without_slurm_task(Words environment);
// Names the variables that Slurm sets for each node, and that a rank should get from the node that it runs on.
Words slurm_node_variables();

}  // namespace sc
