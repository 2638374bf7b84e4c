// Folds the ranks that are at the same place into groups, and decides which of them stand out.
#pragma once

#include "libbase/text/text.hpp"
#include "score/stack/job_stacks.hpp"
#include "score/stack/stack_groups.hpp"

namespace sc {

struct FoldedStacks {
  std::vector<RoleStacks> roles;
  Words remarks;  // What is missing, and why.
};

FoldedStacks fold_stacks(const JobStacks& stacks);

}  // namespace sc
