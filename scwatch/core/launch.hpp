// What a node is told in order to start its part of an attempt.
#pragma once

#include "scwatch/core/cluster.hpp"

namespace sc {

// Settles how the ranks of a new attempt reach each other, and puts that in the job's record.
void plan_network(Cluster& cluster, Job& job);
// The job's spec, serialized as the end of a SendLaunch.
std::shared_ptr<const std::string> wire_spec(Job& job);
// For the job's latest attempt, without the job's spec.
pb::Launch make_launch(Cluster& cluster, Job& job, int position);

}  // namespace sc
