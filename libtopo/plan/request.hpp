// The options of `score fabric plan`, and their parsing. Each error names the option that is wrong.
#pragma once

#include <cstdint>

#include "libbase/result.hpp"
#include "libbase/text/text.hpp"

namespace sc::topo {

// The options as the user wrote them.
struct PlanRequest {
  std::string shape;       // "pair", "ring" or "switch"
  std::string nodes;       // "spark1=20,spark2=30" or "n[1-4]"
  std::string profile;     // "dgx-spark"
  std::string ports;       // Which of the profile's ports to use: "1" or "0,1".
  std::string interfaces;  // In place of a profile: "ens1f0,ens1f1", with twins joined by "+".
  std::string first_subnet = "192.168.100.0/24";
  std::string mtu = "9000";
};

enum class Shape : std::uint8_t { kPair, kRing, kSwitch };

struct PlannedPort {
  unsigned number = 0;
  Words interfaces;
  Words addresses;  // One for each interface, without the prefix length.
};

struct PlannedNode {
  std::string name;
  std::uint32_t host_number = 0;  // The host part of each of its addresses.
  std::vector<PlannedPort> ports;
};

struct Subnet {
  std::uint32_t base = 0;
  unsigned prefix_length = 0;

  std::uint64_t size() const { return std::uint64_t{1} << (32 - prefix_length); }
};

std::string ipv4_text(std::uint32_t address);

Result<Shape> parse_shape(std::string_view text);
Result<Subnet> parse_first_subnet(std::string_view text);
// Returns the nodes without their ports. A node that is given no number takes the one after its predecessor's.
Result<std::vector<PlannedNode>> parse_nodes(std::string_view text, Subnet subnet);
// Returns the ports that every node uses, still without addresses.
Result<std::vector<PlannedPort>> parse_ports(const PlanRequest& request, Shape shape);

}  // namespace sc::topo
