// Says which nodes hold a job's copies, which should get new ones, and how each is best reached.
#pragma once

#include "scwatch/core/jobs/jobs.hpp"
#include "scwatch/core/links/ports.hpp"

namespace sc {

using CopyPeerList = google::protobuf::RepeatedPtrField<pb::CopyPeer>;

// Returns what one row of the open attempt needs in order to restore its folders and to copy them.
pb::CopyLaunch plan_copies(const Config& config, const Ports& ports, const Job& job, int row);
// Returns the holders of the job's copies, or if the question names no job, the nodes that can take a new one.
CopyPeerList find_copies(const Ports& ports, const pb::Request::FindCopies& question, const pb::JobView& job);
// Returns why no attempt could get its folders now, or an empty string if one could.
std::string describe_missing_holders(const Ports& ports, const pb::Copies& copies);
// Fills in which of a node's copies are still needed.
pb::HeldCopies judge_held_copies(const Jobs& jobs, pb::HeldCopies held);

}  // namespace sc
