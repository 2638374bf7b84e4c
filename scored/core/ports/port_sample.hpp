// What one look at a network port shows.
#pragma once

#include <cstdint>
#include <map>
#include <optional>

#include "libbase/text/text.hpp"

namespace sc {

enum class PortState : std::uint8_t {
  kUnknown,  // sysfs does not answer
  kMissing,
  kDown,
  kInit,
  kArmed,
  kActive,
};

struct PortSample {
  std::string name;       // the network device; without one, the same as the next
  std::string rdma_name;  // "mlx5_0:1"; empty for plain Ethernet
  bool infiniband = false;
  PortState state = PortState::kDown;
  std::uint32_t rate_mbps = 0;  // 0: not known
  // Each changes when its device is removed and added again; 0 where there is no such device.
  std::uint64_t net_instance = 0;
  std::uint64_t rdma_instance = 0;
  // Read before the state, so they may lag behind it but never run ahead.
  std::optional<std::uint64_t> carrier_changes;
  std::optional<std::uint64_t> link_downed;
  std::map<std::string, std::uint64_t> errors;  // the counters that show a bad link
  Words addresses;
};

}  // namespace sc
