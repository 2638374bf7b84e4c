// Picks the interfaces that attach hosts to the fabric, and gathers what each source says of them.
#pragma once

#include "libtopo/fabric.hpp"

namespace sc::topo {

// One interface that attaches a host to the fabric. The pointers lead into a Fabric, and any may be null.
struct Attachment {
  HostInterface where;
  std::size_t connector = 0;  // The index of its connector in the result of find_connectors().
  const Host* host = nullptr;
  const Interface* live = nullptr;     // The interface as it is running.
  const Interface* planned = nullptr;  // The interface as netplan defines it.
  const Device* device = nullptr;
  const Port* port = nullptr;
  // Link-local addresses are left out. If the interface has no address, these are the ones in netplan, because
  // a port may lose its addresses along with its carrier.
  Words addresses;
  Words subnets;

  bool is_infiniband() const;
  // Returns whether netplan names the interface although a survey of its host did not find it.
  bool is_absent() const;
  bool is_down() const;
  // Returns the MTU that netplan will give the interface, or 0 if that is not known.
  unsigned planned_mtu() const;
  // Returns its address in 169.254.0.0/16, or "". It looks in netplan if the live addresses are not known.
  std::string link_local_address() const;
};

// A physical connector has one attachment. On a DGX Spark it has two, which are called twins.
using Connector = std::vector<Attachment>;
using Attachments = std::vector<const Attachment*>;

// Returns the connectors of all hosts, in the fabric's order of hosts.
std::vector<Connector> find_connectors(const Fabric& fabric);
// Returns whether the device sits where a DGX Spark has one half of a port.
bool is_in_spark_slot(const Device& device);
bool is_ipv4(std::string_view address);
// Returns whether the address is an IPv4 link-local one.
bool is_link_local(std::string_view address);

}  // namespace sc::topo
