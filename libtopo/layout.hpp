// Works out which connectors of the hosts are cabled together, from their subnets and from sightings.
#pragma once

#include "libtopo/attachments.hpp"

namespace sc::topo {

// The connectors that one cable or one switch joins, as indexes into Layout::connectors.
using Members = std::vector<std::size_t>;

// Divides all connectors into segments, each of which is a cable, a switch or a connector with no known peer.
struct Partition {
  std::vector<Members> segments;
  std::vector<std::size_t> segment_of;  // Indexed by connector.

  const Members& around(std::size_t connector) const { return segments[segment_of[connector]]; }
};

// The wiring with everything that is known of each interface. It points into the fabric, which must outlive it.
struct Layout {
  explicit Layout(const Fabric& fabric);
  Layout(const Layout&) = delete;

  // Returns null if the interface is not attached to the fabric.
  const Attachment* find(const HostInterface& where) const;
  // Returns the interfaces that `one` may really be. Saved output that names no host may be from any host that
  // is known only by its netplan file.
  Attachments possible_identities(const Attachment& one) const;
  const std::string& host_of(std::size_t connector) const { return connectors[connector].front().where.host; }

  std::vector<Connector> connectors;
  std::map<HostInterface, const Attachment*> by_name;
  std::vector<bool> is_sighted;  // Whether each connector heard another one's broadcast, or was heard.
  Partition addressed;           // The wiring that the addresses imply.
  Partition actual;              // The same, corrected wherever there are sightings.
};

// One connector of a host, by name. On a DGX Spark it shows as two interfaces, the twins.
struct Socket {
  std::string host;
  Words interfaces;

  auto operator<=>(const Socket&) const = default;
};

// A cable joins two sockets. More than two share a switch, and a socket that is alone has no known peer.
struct Segment {
  std::vector<Socket> sockets;
  Words subnets;  // Such as "192.168.100.0/24".

  bool operator==(const Segment&) const = default;
};

// Returns the Ethernet segments of Layout::actual by name, for the views. It leaves out a socket of a nameless
// host that may be the socket of a named one.
std::vector<Segment> actual_wiring(const Fabric& fabric);

}  // namespace sc::topo
