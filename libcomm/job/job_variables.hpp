// Builds a job's environment on one node from the submitter's variables and the default network settings.
#pragma once

#include "libbase/text/text.hpp"
#include "libcomm/job/default_variables.hpp"
#include "libcomm/proto/job.pb.h"

namespace sc {

// These name the host and the user that the job's environment comes from.
inline constexpr const char* kSubmitHostVariable = "SCORE_SUBMIT_HOST";
inline constexpr const char* kSubmitUserVariable = "SCORE_SUBMIT_USER";

// These convert from and to entries of the form NAME=value.
Variables parse_variables(const google::protobuf::RepeatedPtrField<std::string>& entries);
Words to_entries(const Variables& variables);

// Returns what the user has set, without what an enclosing launcher set for its own ranks.
Variables users_variables(const pb::JobSpec& spec);
// Returns the default network settings. An empty `master_port` is left out.
Variables network_variables(const pb::Launch& launch, std::string_view master_port);
// Returns the user's variables, and the defaults for those that the user has not set.
Variables job_variables(const pb::Launch& launch, std::string_view master_port);

// Returns whether all of the job's nodes are on one machine, as under --local.
bool is_on_one_machine(const pb::Launch& launch);
// Returns how many of the job's ranks share this node's CPUs.
std::uint32_t ranks_on_machine(const pb::Launch& launch);

}  // namespace sc
