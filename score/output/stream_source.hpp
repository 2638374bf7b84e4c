// Names the output of one attempt on one node, and says how it is to be read.
#pragma once

#include <map>

#include "libbase/ids.hpp"
#include "score/output/output_choice.hpp"

namespace sc {

struct StreamSource {
  JobId job{};
  AttemptId attempt{};
  std::uint32_t attempt_number = 0;
  int position = 0;  // The node's row in the attempt's plan.
  std::string node;
  bool follow = false;
  bool as_owner = false;
  // By the ranks' numbers in the attempt. It is empty without roles.
  std::map<std::uint32_t, RoleRank> roles;
  std::uint64_t offset = 0;  // Where reading begins.
  bool sets_window = false;  // The ranks have terminals, whose size follows this one's.

  RoleRank writer(std::uint32_t rank) const {
    return roles.contains(rank) ? roles.at(rank) : RoleRank{"", rank};
  }

  // Returns "3", "server.0" with roles, or either of those after a task's index.
  std::string label_of(std::uint32_t rank) const {
    const RoleRank named = writer(rank);
    std::string label = std::to_string(named.rank);
    if (!named.role.empty()) label = named.role + "." + label;
    return is_task(job) ? std::to_string(task_index(job)) + "." + label : label;
  }
};

}  // namespace sc
