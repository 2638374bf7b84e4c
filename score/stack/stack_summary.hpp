// Puts folded stacks into words.
#pragma once

#include "score/stack/job_stacks.hpp"
#include "score/stack/stack_groups.hpp"

namespace sc {

// Sets `where` of each group.
void describe_groups(RoleStacks& role);
// Returns a sentence such as "rank 2 on n2 is in `read_next_batch`; the other 5 wait in `all_reduce`".
std::string summarize_stacks(const JobStacks& stacks, const RoleStacks& role);

}  // namespace sc
