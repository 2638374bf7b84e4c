// Picks the pairs of ports between which a live check or a bench sends traffic. On a cable that is the two
// ends. On a switch it is each port and the next, in a circle, so that the work grows only in line with the
// ports.
#pragma once

#include "libtopo/fabric.hpp"

namespace sc {

struct PathEnd {
  topo::HostInterface where;  // For InfiniBand without IP, the interface has a name such as "mlx5_0:1".
  std::string address;        // As its own node reported it. Empty for InfiniBand without IP.
  unsigned mtu = 0;
  std::string device;  // Empty if there is no RDMA.
  unsigned port = 0;
  double usable_gbps = 0;  // The port's rate, divided among its twins.
};

struct FabricPath {
  PathEnd a;
  PathEnd b;
};

// Returns paths between interfaces that are up, on different hosts and in one subnet.
std::vector<FabricPath> ip_paths(const topo::Fabric& fabric);
// Returns the IP paths that have RoCE, and paths between the active ports of each InfiniBand subnet.
std::vector<FabricPath> rdma_paths(const topo::Fabric& fabric);
// Returns every port that a bench should cover, whether it is up or not.
std::vector<topo::HostInterface> rdma_ports(const topo::Fabric& fabric);

}  // namespace sc
