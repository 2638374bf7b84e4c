// How the parts of a fabric are spelled, in reports and in JSON.
#pragma once

#include "libtopo/fabric.hpp"

namespace sc::topo {

// "0x0002c903000e793c"
std::string to_text(Guid guid);
// Hexadecimal, with or without "0x", or in groups as in sysfs: "0002:c903:000e:793c".
std::optional<Guid> parse_guid(std::string_view text);

// "active", "armed", "init" or "down"; empty if it is not known.
std::string_view to_text(PortState state);
// Also as the tools spell it: "Initializing", "4: ACTIVE", "PORT_DOWN".
PortState parse_port_state(std::string_view text);

// "infiniband" or "ethernet"; empty if it is not known.
std::string_view to_text(LinkLayer layer);
LinkLayer parse_link_layer(std::string_view text);
// The kernel and udev both begin the name of an IPoIB interface with "ib", as in ib0 and ibp7s0.
inline bool is_ipoib_name(std::string_view interface) { return interface.starts_with("ib"); }

// "spark1:enp1s0f0np0", or the interface alone if the host has no name.
std::string to_text(const HostInterface& where);

}  // namespace sc::topo
