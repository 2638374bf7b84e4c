// What sysfs says of network and RDMA devices. A read may wait for a kernel lock or a NIC's firmware.
#pragma once

#include <array>

#include "libbase/os/files.hpp"

namespace sc::sysfs {

// The counters that show a bad link. Drops, discards, congestion and retransmissions are left out,
// and so is Ethernet's rx_errors, in which some drivers count overruns.
inline constexpr std::array kRdmaErrors{"counters/symbol_error", "counters/link_error_recovery",
                                        "counters/port_rcv_errors", "counters/local_link_integrity_errors",
                                        "hw_counters/rx_icrc_encapsulated"};
inline constexpr std::array kEthernetErrors{"statistics/rx_crc_errors", "statistics/rx_frame_errors"};

// Trimmed; empty if it cannot be read.
std::string read_text(const Path& file);
// Nothing if it is missing, or reads "N/A (no PMA)" or -1.
std::optional<std::uint64_t> read_count(const Path& file);
// The number in "2.5 Gb/sec (1X SDR)" or "16.0 GT/s PCIe"; 0 if there is none.
double leading_number(std::string_view text);
bool is_there(const Path& path);
Words sorted_names(const Path& folder);

// `port` is an RDMA port's folder.
std::optional<std::uint64_t> read_link_downed(const Path& port);
// The network devices of the same PCI function and port as port `number` of the RDMA device in `device`.
Words sibling_netdevs(const Path& device, const std::string& number);
// The one that carries that port's traffic; empty if there is none.
std::string netdev_under(const Path& device, const std::string& number);

}  // namespace sc::sysfs
