// Reads the hosts that a user names, with -H or in a hostfile of Open MPI, MPICH or DeepSpeed.
//
// A host that is named again gains slots, and one with 0 slots is left out.
#pragma once

#include <cstdint>

#include "libbase/os/files.hpp"

namespace sc {

struct HostEntry {
  std::string host;  // The name that the remote shell knows, which may be an alias.
  std::string user;
  std::uint16_t ssh_port = 0;
  std::uint32_t slots = 0;  // 0 means not stated.

  bool operator==(const HostEntry&) const = default;
  // Returns the host's name as a node. The colons of an IPv6 address are not allowed there, and are replaced.
  std::string node_name() const {
    return replace_all(host, ":", "_").insert(0, host.starts_with(':') ? "ip" : "");
  }
};
using Hosts = std::vector<HostEntry>;

// The options -H, --hostfile and --remote-shell, as they were typed.
struct HostOptions {
  std::optional<std::string> list, file, remote_shell;
};

// Parses a list such as "n[1-4]:2,alice@gpu". An error continues a sentence about the list.
Result<Hosts> parse_host_list(std::string_view list);
// Parses a hostfile's content. An error names the file and the line.
Result<Hosts> parse_hostfile(std::string_view bytes, const Path& file);
// Reads -H or --hostfile. Returns no hosts if neither was given.
Result<Hosts> read_hosts(const HostOptions& options);

}  // namespace sc
