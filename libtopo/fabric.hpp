// The model of a fabric. Readers and surveys fill it in; checks and views read it. An empty text, a zero or an
// absent value means "not known", never "none". A new field must also be listed in fields.hpp.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "libbase/text/text.hpp"

namespace sc::topo {

enum class Guid : std::uint64_t {};
// The values are those of the InfiniBand specification.
enum class PortState : std::uint8_t { kUnknown, kDown, kInit, kArmed, kActive };
enum class LinkLayer : std::uint8_t { kUnknown, kInfiniBand, kEthernet };
// Counters go by their names in sysfs, such as "symbol_error" or "carrier_changes".
using Counters = std::map<std::string, std::uint64_t>;

// The speeds are listed from the slowest to the fastest, so they can be compared.
enum class Speed : std::uint8_t { kUnknown, kSdr, kDdr, kQdr, kFdr10, kFdr, kEdr, kHdr, kNdr, kXdr };

// The width and speed of an InfiniBand link.
struct Signalling {
  unsigned width = 0;
  Speed speed = Speed::kUnknown;

  bool operator==(const Signalling&) const = default;
  bool is_known() const { return width != 0 && speed != Speed::kUnknown; }
};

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
  std::string physical_state;  // As the tools spell it: "LinkUp", "Polling", "Disabled".
  LinkLayer link_layer = LinkLayer::kUnknown;
  double rate_gbps = 0;
  Signalling signalling;
  Signalling supported;  // The best that this port could do.
  std::optional<unsigned> lid;
  std::optional<unsigned> manager_lid;
  std::optional<bool> manager_answers;  // Whether the subnet manager answered a query from this port.
  std::string netdev;
  std::vector<Gid> gids;
  Counters counters;
  Counters rises;              // How far the counters rose while a survey watched. Empty if none did.
  double watched_seconds = 0;  // How long the survey watched.

  bool operator==(const Port&) const = default;
};

struct PcieLink {
  double gigatransfers = 0;  // Per second, on each lane.
  unsigned width = 0;

  bool operator==(const PcieLink&) const = default;
};

struct Device {
  enum class Kind : std::uint8_t { kAdapter, kSwitch, kRouter };

  Kind kind = Kind::kAdapter;
  Guid guid{};  // The node's GUID, or its port's if the source gives no other.
  Guid system_guid{};
  std::string name;         // The name on its host, such as "mlx5_0".
  std::string description;  // The name on the fabric, such as "esxi2 HCA-1".
  std::string host;         // The name of a Host.
  std::string model;
  std::string firmware;
  std::string pci_address;  // "0002:01:00.1"
  PcieLink pcie;
  PcieLink best_pcie;
  unsigned port_count = 0;
  std::vector<Port> ports;  // Sorted by number. A switch's own LID is on port 0.

  bool operator==(const Device&) const = default;
};

struct LinkEnd {
  Guid device{};
  unsigned port = 0;

  auto operator<=>(const LinkEnd&) const = default;
};

// An InfiniBand cable, which is listed once. Ethernet cables are worked out from the hosts: see layout.hpp.
struct Link {
  LinkEnd a;
  LinkEnd b;
  Signalling signalling;
  Signalling could_be;  // The best that the link could do, if the source says so.

  bool operator==(const Link&) const = default;
};

struct SubnetManager {
  Guid guid{};  // The GUID of its port.
  unsigned lid = 0;
  std::string state;  // "master", "standby", "discovering" or "inactive"
  std::optional<unsigned> priority;
  std::string host;  // The description of its device.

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
  bool link_local = false;  // Whether netplan asks for an IPv4 link-local address.
  std::string connection;   // NetworkManager's name for it.
  Counters counters;
  Counters rises;
  double watched_seconds = 0;

  bool operator==(const Interface&) const = default;
};

struct Host {
  std::string name;  // Empty if saved output does not say which host it is from.
  std::vector<Interface> interfaces;
  std::optional<std::vector<Interface>> netplan;
  std::optional<bool> has_verbs_devices;  // Whether /dev/infiniband has device files.
  std::optional<std::uint64_t> memlock;   // In bytes. The largest value means no limit.
  bool is_memlock_waived = false;         // Whether the survey's user was exempt from it, as root is.

  bool operator==(const Host&) const = default;
};

struct HostInterface {
  std::string host;
  std::string interface;

  auto operator<=>(const HostInterface&) const = default;
};

// The outcome of sending a small and a full-size packet, unfragmented, to a peer on the same subnet.
struct Probe {
  HostInterface from;
  HostInterface to;
  std::string address;
  unsigned size = 0;  // Of the full-size IP packet, in bytes.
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
  std::optional<std::uint64_t> surveyed_unix_ms;  // When the counters were read.
  bool manager_was_sought = false;                // If so, an empty `managers` means that there is none.
  // If so, every node was surveyed, and a peer that is not listed does not exist.
  bool is_whole_cluster = false;
  Words gaps;  // What could not be found out, and why, in whole sentences.

  bool operator==(const Fabric&) const = default;
};

}  // namespace sc::topo
