// The ring of three DGX Spark boxes: each one's port 0 is cabled to the next one's port 1. A port shows as two
// network devices, its twins, and each pair of twins that a cable joins has a subnet of its own.
#pragma once

#include "libbase/text/text.hpp"

namespace sc::test {

inline const Words kSparks{"spark1", "spark2", "spark3"};

struct Interface {
  std::string guest;        // "spark1"
  std::string name;         // "enp1s0f0np0"
  std::string rdma_device;  // "rocep1s0f0"
  std::string address;      // "192.168.100.20", in a /24
  std::string mac;
  std::string far_guest;
  std::string far_name;

  // As the product's messages name them: "spark1:enp1s0f0np0".
  std::string label() const { return guest + ":" + name; }
};

// All four: the twins of port 0, then those of port 1.
std::vector<Interface> interfaces_of(std::string_view guest);
// The two twins of `guest` on its cable to `neighbour`.
std::vector<Interface> interfaces_towards(std::string_view guest, std::string_view neighbour);
Interface far_end_of(const Interface& end);
// Plain Ethernet from spark1 to each of the others, which is down unless a test asks for it.
std::vector<Interface> management_interfaces_of(std::string_view guest);

}  // namespace sc::test
