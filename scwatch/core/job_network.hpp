// Works out how the ranks of one attempt reach each other, from the interfaces and ports that their nodes have
// up.
#pragma once

#include <cstdint>
#include <vector>

#include "libbase/text/text.hpp"

namespace sc {

struct Node;

struct JobNetwork {
  struct Member {
    std::string master_host;  // rank 0's node, as this one reaches it
    Words settings;           // NAME=value, for NCCL, Gloo and Open MPI
  };

  std::vector<Member> members;
  std::string node_list;  // folded, for every member is sent it
  std::vector<std::uint32_t> ranks_per_node;
  Words warnings;
};

// The nodes' ports must have been paired. Rank 0 is on the first.
JobNetwork plan_job_network(const std::vector<const Node*>& nodes);

}  // namespace sc
