// The state and counters of one network port at one moment.
#pragma once

#include <cstdint>
#include <map>
#include <optional>

#include "libbase/text/text.hpp"

namespace sc {

enum class PortState : std::uint8_t {
  kUnknown,  // Reading sysfs hangs.
  kMissing,
  kDown,
  kInit,
  kArmed,
  kActive,
};

struct PortSample {
  std::string name;       // The network device's name, or `rdma_name` if there is no such device.
  std::string rdma_name;  // Such as "mlx5_0:1"; empty for plain Ethernet.
  bool infiniband = false;
  PortState state = PortState::kDown;
  std::uint32_t rate_mbps = 0;  // 0 means unknown.
  // Each of these changes when its device is removed and added again, and is 0 if there is no such device.
  std::uint64_t net_instance = 0;
  std::uint64_t rdma_instance = 0;
  // These are read before the state, so they may lag behind it but never run ahead of it.
  std::optional<std::uint64_t> carrier_changes;
  std::optional<std::uint64_t> link_downed;
  std::map<std::string, std::uint64_t> errors;  // The counters that show a bad link, by name.
  Words addresses;
};

}  // namespace sc
