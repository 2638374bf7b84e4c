// Works out what is cabled to what among hosts, from their interfaces, subnets and sightings.
#pragma once

#include "libtopo/fabric.hpp"

namespace sc::topo {

// One connector of a host. On a DGX Spark it shows as two interfaces, the twins.
struct Socket {
  std::string host;
  Words interfaces;

  auto operator<=>(const Socket&) const = default;
};

// A cable joins two sockets. More than two share a switch, and a socket that is alone has no known peer.
struct Segment {
  std::vector<Socket> sockets;
  Words subnets;  // "192.168.100.0/24"

  bool operator==(const Segment&) const = default;
};

// The Ethernet wiring that the addresses imply, but as it really is wherever there are sightings. It has the
// sockets with an RDMA device or, where none is known, those in netplan. Each is in one segment, but for those
// of a host without a name that is one of the named ones.
std::vector<Segment> actual_wiring(const Fabric& fabric);

}  // namespace sc::topo
