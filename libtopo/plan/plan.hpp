// Plans a small Ethernet fabric: which port is cabled to which, and a subnet for each interface of a cable.
#pragma once

#include "libtopo/plan/request.hpp"

namespace sc::topo {

// The ports that a cable or a switch joins.
struct PlannedSegment {
  struct End {
    std::size_t node = 0;
    std::size_t port = 0;
  };
  std::vector<End> ends;
  Words subnets;
};

struct Plan {
  Shape shape = Shape::kPair;
  std::string netplan_name;
  unsigned prefix_length = 0;
  unsigned mtu = 0;
  std::vector<PlannedNode> nodes;  // The first one runs the watcher.
  std::vector<PlannedSegment> segments;
};

// Makes the plan, or says which option of the request is wrong.
Result<Plan> make_plan(const PlanRequest& request);

}  // namespace sc::topo
