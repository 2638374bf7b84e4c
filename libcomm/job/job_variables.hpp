// The caller's environment as a job gets it on one node, with the network settings that the caller left open.
#pragma once

#include "libbase/text/text.hpp"
#include "libcomm/job/default_variables.hpp"
#include "libcomm/proto/job.pb.h"

namespace sc {

// Where the job's variables come from.
inline constexpr const char* kSubmitHostVariable = "SCORE_SUBMIT_HOST";
inline constexpr const char* kSubmitUserVariable = "SCORE_SUBMIT_USER";

// From and to entries of the form NAME=value.
Variables parse_variables(const google::protobuf::RepeatedPtrField<std::string>& entries);
Words to_entries(const Variables& variables);

// What the user has set, without what an enclosing launcher set for its own ranks.
Variables users_variables(const pb::JobSpec& spec);
// What the runtime would choose. An empty `master_port` is left out.
Variables network_variables(const pb::Launch& launch, std::string_view master_port);
// Both; the user's win.
Variables job_variables(const pb::Launch& launch, std::string_view master_port);

// As under --local.
bool is_on_one_machine(const pb::Launch& launch);
// How many of the job's ranks share this node's CPUs.
std::uint32_t ranks_on_machine(const pb::Launch& launch);

}  // namespace sc
