// What is known of a fabric. Readers and surveys fill it in; checks and views read it.
// An empty text, a zero or an absent value means "not known", never "none".
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "libbase/text/text.hpp"
#include "libtopo/signalling.hpp"

namespace sc::topo {

enum class Guid : std::uint64_t {};
enum class PortState : std::uint8_t { kUnknown, kDown, kInit, kArmed, kActive };
enum class LinkLayer : std::uint8_t { kUnknown, kInfiniBand, kEthernet };
// By the names in sysfs, such as "symbol_error" or "carrier_changes".
using Counters = std::map<std::string, std::uint64_t>;

struct Gid {
  unsigned index = 0;
  std::string value;  // "0000:0000:0000:0000:0000:ffff:c0a8:6414"
  std::string type;   // "IB/RoCE v1" or "RoCE v2"
  std::string netdev;

  bool operator==(const Gid&) const = default;
};

struct Port {
  unsigned number = 0;
  Guid guid{};
  PortState state = PortState::kUnknown;
  std::string physical_state;  // as the tools spell it: "LinkUp", "Polling", "Disabled"
  LinkLayer link_layer = LinkLayer::kUnknown;
  double rate_gbps = 0;
  Signalling signalling;
  Signalling supported;  // the best that this port could do
  std::optional<unsigned> lid;
  std::optional<unsigned> manager_lid;
  std::optional<bool> manager_answers;  // to a query sent from this port
  std::string netdev;
  std::vector<Gid> gids;
  Counters counters;
  Counters rises;              // of the error and flap counters, while a survey watched; absent if it did not
  double watched_seconds = 0;  // how long that was

  bool operator==(const Port&) const = default;
};

struct PcieLink {
  double gigatransfers = 0;  // on each lane
  unsigned width = 0;

  bool operator==(const PcieLink&) const = default;
};

struct Device {
  enum class Kind : std::uint8_t { kAdapter, kSwitch, kRouter };

  Kind kind = Kind::kAdapter;
  Guid guid{};  // of the node; of its port, where the source gives no other
  Guid system_guid{};
  std::string name;         // on its host: "mlx5_0"
  std::string description;  // on the fabric: "esxi2 HCA-1"
  std::string host;         // the name of a Host
  std::string model;
  std::string firmware;
  std::string pci_address;  // "0002:01:00.1"
  PcieLink pcie;
  PcieLink best_pcie;
  unsigned port_count = 0;
  std::vector<Port> ports;  // by number; a switch's own LID is on port 0

  bool operator==(const Device&) const = default;
};

struct LinkEnd {
  Guid device{};
  unsigned port = 0;

  auto operator<=>(const LinkEnd&) const = default;
};

// An InfiniBand cable, listed once. Ethernet cables are worked out from the hosts: see wiring.hpp.
struct Link {
  LinkEnd a;
  LinkEnd b;
  Signalling signalling;
  Signalling could_be;  // as the source says, where it does

  bool operator==(const Link&) const = default;
};

struct SubnetManager {
  Guid guid{};  // of its port
  unsigned lid = 0;
  std::string state;  // "master", "standby", "discovering" or "inactive"
  std::optional<unsigned> priority;
  std::string host;  // the description of its device

  bool operator==(const SubnetManager&) const = default;
};

// A network device, as it is now or as netplan would make it.
struct Interface {
  std::string name;
  std::string kind;  // "ethernet", "infiniband", "bridge", "bond", "vlan", "wifi", "loopback", ...
  std::string mac;
  std::optional<bool> enabled;
  std::optional<bool> carrier;
  unsigned mtu = 0;
  double rate_gbps = 0;
  std::optional<Words> addresses;  // "192.168.100.20/24"
  bool dhcp = false;
  bool link_local = false;  // netplan asks for an IPv4 link-local address
  std::string connection;   // NetworkManager's name for it
  Counters counters;
  Counters rises;
  double watched_seconds = 0;

  bool operator==(const Interface&) const = default;
};

struct Host {
  std::string name;  // empty for saved output that does not say whose it is
  std::vector<Interface> interfaces;
  std::optional<std::vector<Interface>> netplan;
  std::optional<bool> has_verbs_devices;  // /dev/infiniband
  std::optional<std::uint64_t> memlock;   // in bytes; the largest value means unlimited
  bool is_memlock_waived = false;         // for whoever surveyed it, as it is for root

  bool operator==(const Host&) const = default;
};

struct HostInterface {
  std::string host;
  std::string interface;

  auto operator<=>(const HostInterface&) const = default;
};

// Unfragmented packets that were sent to the address of a peer on the same subnet.
struct Probe {
  HostInterface from;
  HostInterface to;
  std::string address;
  unsigned size = 0;  // of the full-size IP packet
  bool small_arrived = false;
  bool full_arrived = false;

  bool operator==(const Probe&) const = default;
};

// A broadcast from one interface was heard on another, so a cable or a switch joins them.
struct Sighting {
  HostInterface from;
  HostInterface heard_on;

  auto operator<=>(const Sighting&) const = default;
};

struct Fabric {
  std::vector<Host> hosts;
  std::vector<Device> devices;
  std::vector<Link> links;
  std::vector<SubnetManager> managers;
  std::vector<Probe> probes;
  std::vector<Sighting> sightings;
  std::optional<std::uint64_t> surveyed_unix_ms;  // when the counters were read
  bool manager_was_sought = false;                // so an empty `managers` means that there is none
  bool is_whole_cluster = false;  // every node was surveyed, so an address without a peer has none
  Words gaps;                     // what could not be found out, and why, in whole sentences

  bool operator==(const Fabric&) const = default;
};

}  // namespace sc::topo
