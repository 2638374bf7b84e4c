// Plans a small Ethernet fabric: which port is cabled to which, and a subnet for each interface of a cable.
#pragma once

#include <cstdint>

#include "libbase/result.hpp"
#include "libbase/text/text.hpp"

namespace sc::topo {

// As the user wrote it; make_plan() says what is wrong.
struct PlanRequest {
  std::string shape;       // "pair", "ring" or "switch"
  std::string nodes;       // "spark1=20,spark2=30" or "n[1-4]"
  std::string profile;     // "dgx-spark"
  std::string ports;       // of the profile's, those to use: "1" or "0,1"
  std::string interfaces;  // in place of a profile: "ens1f0,ens1f1", with twins joined by "+"
  std::string first_subnet = "192.168.100.0/24";
  std::string mtu = "9000";
};

struct PlannedPort {
  unsigned number = 0;
  Words interfaces;
  Words addresses;  // one for each interface, without the prefix length
};

struct PlannedNode {
  std::string name;
  std::uint32_t host_number = 0;  // the host part of each of its addresses
  std::vector<PlannedPort> ports;
};

// The ports that a cable or a switch joins.
struct PlannedSegment {
  struct End {
    std::size_t node = 0;
    std::size_t port = 0;
  };
  std::vector<End> ends;
  Words subnets;
};

enum class Shape : std::uint8_t { kPair, kRing, kSwitch };

struct Plan {
  Shape shape = Shape::kPair;
  std::string netplan_name;
  unsigned prefix_length = 0;
  unsigned mtu = 0;
  std::vector<PlannedNode> nodes;  // the first runs the watcher
  std::vector<PlannedSegment> segments;
};

Result<Plan> make_plan(const PlanRequest& request);

}  // namespace sc::topo
