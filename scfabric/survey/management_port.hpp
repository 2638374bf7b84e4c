// This host's InfiniBand ports, and the management queries that are sent from one. All of it blocks.
#pragma once

#include <infiniband/mad.h>

#include <memory>

#include "libbase/result.hpp"
#include "libtopo/fabric.hpp"

namespace sc {

// Returns the adapters that have InfiniBand ports, with those ports, as libibumad sees them.
std::vector<topo::Device> local_adapters();

// Converts the state's number in a PortInfo.
topo::PortState port_state_of(unsigned code);
bool is_unicast_lid(std::optional<unsigned> lid);
ib_portid_t route_to(unsigned lid);
// Each reads a field of a management datagram. libibmad wants mutable data, although it only reads.
unsigned field_of(const std::uint8_t* data, MAD_FIELDS field);
topo::Guid guid_in(const std::uint8_t* data, MAD_FIELDS field);

class ManagementPort {
 public:
  static Result<ManagementPort> open(std::string device, unsigned number);

  // Each query returns nothing if there is no answer.
  std::optional<topo::SubnetManager> ask_manager(ib_portid_t route) const;
  // Returns the manager that the port `own` names, if it answers as the master. A port goes on naming a dead
  // one.
  std::optional<topo::SubnetManager> ask_master(const topo::Port& own) const;
  std::optional<topo::Counters> ask_counters(unsigned lid, unsigned port) const;

 private:
  explicit ManagementPort(ibmad_port* port) : port_(port, mad_rpc_close_port) {}

  std::shared_ptr<ibmad_port> port_;
};

}  // namespace sc
