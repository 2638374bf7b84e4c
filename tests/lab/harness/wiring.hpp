// Describes the ring of three DGX Spark boxes, in which each box's port 0 is cabled to the next box's port 1. A
// port appears as two network devices, its twins. Each twin shares a subnet with the matching twin at the other
// end of the cable.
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

  // Returns the name that the product's messages use, such as "spark1:enp1s0f0np0".
  std::string label() const { return guest + ":" + name; }
};

// Returns a guest's four fabric interfaces: the twins of port 0, and then those of port 1.
std::vector<Interface> interfaces_of(std::string_view guest);
// Returns the two twins of `guest` on its cable to `neighbour`.
std::vector<Interface> interfaces_towards(std::string_view guest, std::string_view neighbour);
Interface far_end_of(const Interface& end);
// Returns a guest's interfaces on the management network, which is plain Ethernet from spark1 to each of the
// others. It is down unless a test asks for it.
std::vector<Interface> management_interfaces_of(std::string_view guest);

}  // namespace sc::test
