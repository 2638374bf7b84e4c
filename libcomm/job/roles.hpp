// What follows from a job's roles: their order, their worlds, and when the job is done. A job without roles
// counts as one nameless role, whose options are the job's.
#pragma once

#include <string>
#include <vector>

#include "libbase/result.hpp"
#include "libbase/time/time.hpp"
#include "libcomm/proto/job.pb.h"

namespace sc {

inline constexpr int kMaxRoles = 32;

// A role's place in JobSpec.roles.
using RoleIndex = std::uint32_t;

inline bool has_roles(const pb::JobSpec& spec) { return !spec.roles().empty(); }
inline RoleIndex role_count(const pb::JobSpec& spec) {
  return has_roles(spec) ? static_cast<RoleIndex>(spec.roles_size()) : 1;
}
const pb::JobRole& role_at(const pb::JobSpec& spec, RoleIndex role);
const pb::JobSpec& options_of(const pb::JobSpec& spec, RoleIndex role);

bool has_containers(const pb::JobSpec& spec);
bool has_cleanup(const pb::JobSpec& spec);
// Returns whether any rank is given GPUs or CPUs of its own.
bool needs_hardware(const pb::JobSpec& spec);

// A world is the ranks that share their numbering and MPI_COMM_WORLD. World 0 is the whole attempt.
inline bool has_separate_worlds(const pb::JobSpec& spec) { return has_roles(spec) && !spec.one_world(); }
inline std::uint32_t world_of(const pb::JobSpec& spec, RoleIndex role) {
  return has_separate_worlds(spec) ? role + 1 : 0;
}

// Returns whether a role has a test of readiness. Without one, a service is ready once it has started, and any
// other role once it has finished.
bool is_checked(const pb::JobRole& role);
// Returns the roles that start after this one, and so stop before it.
std::vector<RoleIndex> dependents_of(const pb::JobSpec& spec, RoleIndex role);
// Returns how long the role's dependents may take to stop.
Duration time_for_dependents(const pb::JobSpec& spec, RoleIndex role);
// Returns how long all the roles may take to stop.
Duration time_to_stop_roles(const pb::JobSpec& spec);
// Returns whether the services are stopped once all other roles have finished. They are not if those only
// prepare for them, as a download does for a server.
bool ends_by_itself(const pb::JobSpec& spec);
// Returns whether such a job has come that far. `states` has one entry for each role.
bool is_work_done(const pb::JobSpec& spec, const google::protobuf::RepeatedPtrField<pb::RoleState>& states);
// Returns the role whose first rank gets the standard input.
RoleIndex input_role(const pb::JobSpec& spec);

// Returns the part of a variable's name that stands for a role: "WEB_UI" for "web-ui".
std::string variable_suffix(std::string_view role_name);
// Checks a role's name. An error continues a sentence about the name.
Result<> check_role_name(std::string_view name);
// Returns a role that waits for itself, or is beside itself, through other roles or directly.
enum class RoleLink : std::uint8_t { kAfter, kBeside };
std::optional<RoleIndex> find_cycle(const pb::JobSpec& spec, RoleLink link);

}  // namespace sc
