// Works out how the ranks of one attempt reach each other, from their nodes' interfaces and ports.
#pragma once

#include "scwatch/core/links/ports.hpp"

namespace sc {

struct JobNetwork {
  pb::NetworkPlan plan;
  Words warnings;  // A dry run shows them.
};

// Plans the network of an attempt on these nodes. Rank 0 is on the first.
JobNetwork plan_job_network(Ports& ports, const std::vector<const Node*>& nodes);

}  // namespace sc
