// Ending an attempt: why, when it is safely over everywhere, and what follows.
#pragma once

#include "scwatch/core/cluster.hpp"

namespace sc {

pb::Stop make_stop(pb::Stop::Why why, int exit_code, std::string text);
pb::Stop make_node_stop(const Cluster& cluster, const Node& node, std::string what_happened);
void set_state(Cluster& cluster, Job& job, pb::JobState state, const std::string& reason);
Duration patience_of(const Cluster& cluster, const Job& job);

// The first cause stands, if the job is already stopping.
void stop_job(Cluster& cluster, Job& job, pb::Stop stop);

void on_rank_failure(Cluster& cluster, Job& job, const std::string& node, const pb::Failure& failure,
                     TimePoint when);
// These two may end the job, and so destroy it.
void cancel_job(Cluster& cluster, Job& job, std::string why, bool without_grace);
void end_job(Cluster& cluster, Job& job, pb::JobState state, int exit_code, const std::string& reason);

// Why the share's node will never report on it, as things stand; empty if it still can.
std::string why_out_of_reach(const Node& node, const pb::PlanRow& share);
bool will_restart(const Job& job);
// For a stopping job: closes the attempt once it is gone or fenced on every node. May destroy the job.
void advance_stop(Cluster& cluster, Job& job);

}  // namespace sc
