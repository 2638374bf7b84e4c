// Reads the network devices and RDMA devices of a host from sysfs. A read may wait for a kernel lock or for a
// NIC's firmware, so a daemon must do it on a Worker.
#pragma once

#include <cstdint>
#include <map>
#include <optional>

#include "libbase/os/files.hpp"

namespace sc::sysfs {

// In all of these structs, an empty text, a zero or an absent value means that it was not read or is not known.
// A text is as sysfs spells it.

// The counters that show a bad link, by file name, such as "symbol_error".
using ErrorCounters = std::map<std::string, std::uint64_t>;

struct NetDevice {
  std::uint64_t index = 0;  // It changes when the device is removed and added again.
  std::optional<std::uint64_t> carrier_changes;
  std::optional<bool> carrier;  // It cannot be read while the device is switched off.
  std::uint32_t speed_mbps = 0;
  ErrorCounters errors;
  // Only read_inventory() fills in the rest.
  std::string kind;  // "ethernet", "infiniband", "wifi", "loopback", "bond", ...
  std::string mac;
  unsigned mtu = 0;
  std::optional<bool> enabled;
};

struct Gid {
  unsigned index = 0;
  std::string value;
  std::string type;
  std::string netdev;
};

struct RdmaPort {
  unsigned number = 0;
  std::string link_layer;  // "InfiniBand" or "Ethernet"
  std::string netdev;      // The network device that carries its traffic.
  Words ipoib_netdevs;
  std::optional<std::uint64_t> link_downed;
  std::string state;  // "4: ACTIVE"
  std::string rate;   // "40 Gb/sec (4X QDR)"
  ErrorCounters errors;
  // Only read_inventory() fills in the rest.
  std::string physical_state;  // "5: LinkUp"
  std::optional<unsigned> lid;
  std::optional<unsigned> manager_lid;
  std::vector<Gid> gids;  // Unused entries are left out.
};

struct PcieLink {
  double gigatransfers = 0;
  unsigned width = 0;
};

struct RdmaDevice {
  std::string name;
  std::uint64_t instance = 0;  // See device_instance().
  std::vector<RdmaPort> ports;
  // Only read_inventory() fills in the rest.
  std::string guid;  // "0002:c903:000e:793c"
  std::string system_guid;
  std::string description;
  std::string model;
  std::string firmware;
  std::string pci_address;
  PcieLink pcie;
  PcieLink best_pcie;
};

struct Devices {
  std::map<std::string, NetDevice> net;  // By name.
  std::vector<RdmaDevice> rdma;
  Words problems;  // The folders that read_inventory() could not list, in whole sentences.
};

// Reads everything about every device. `root` holds class/infiniband and class/net.
Devices read_inventory(const Path& root);
// Reads only the files that show the health of a link, which is cheap enough to repeat often. It covers every
// RDMA port, the network device under each RoCE port, every physical Ethernet device, and the devices in
// `named`. Speeds and error counters are read only where the link is up. Flap counters are read before the
// state, so they may lag behind it but never run ahead.
Devices read_link_status(const Path& root, const Words& named);

// Returns the file's trimmed text, or "" if it cannot be read.
std::string read_text(const Path& file);
// Returns nothing if the file is missing, or holds a text such as "N/A (no PMA)" or "-1".
std::optional<std::uint64_t> read_count(const Path& file);
// Returns the number in a text such as "2.5 Gb/sec (1X SDR)" or "16.0 GT/s PCIe", or 0 if there is none.
double leading_number(std::string_view text);
bool is_there(const Path& path);
// Returns a number that differs once the device has been removed and added again, or 0 if it is not there.
std::uint64_t device_instance(const Path& device);
// Returns whether the port's state is ACTIVE or ACTIVE_DEFER.
inline bool is_active(const RdmaPort& port) {
  return port.state.starts_with("4:") || port.state.starts_with("5:");
}

}  // namespace sc::sysfs
