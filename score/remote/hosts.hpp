// The hosts that a user names, with -H or in a hostfile of Open MPI, MPICH or DeepSpeed.
#pragma once

#include <cstdint>

#include "libbase/os/files.hpp"

namespace sc {

struct HostEntry {
  std::string host;  // as the remote shell knows it, which may be an alias
  std::string user;
  std::uint16_t ssh_port = 0;
  std::uint32_t slots = 0;  // 0: not stated

  bool operator==(const HostEntry&) const = default;
  // The host, unless that is an IPv6 address, which is no fit name for a node.
  std::string node_name() const {
    return replace_all(host, ":", "_").insert(0, host.starts_with(':') ? "ip" : "");
  }
};
using Hosts = std::vector<HostEntry>;

// As they were typed.
struct HostOptions {
  std::optional<std::string> list, file, remote_shell;
};

// In both, a host that is named again gains slots, and one with 0 slots is left out.
// "n[1-4]:2,alice@gpu". An error continues a sentence about the list.
Result<Hosts> parse_host_list(std::string_view list);
// An error names the file and the line.
Result<Hosts> parse_hostfile(std::string_view bytes, const Path& file);
// None if neither -H nor --hostfile was given.
Result<Hosts> read_hosts(const HostOptions& options);

}  // namespace sc
