// Converts the parts of a fabric to and from the text that reports, JSON and the usual tools use for them.
#pragma once

#include "libtopo/fabric.hpp"

namespace sc::topo {

// Returns a text such as "0x0002c903000e793c".
std::string to_text(Guid guid);
// Parses hexadecimal digits, with or without "0x", or in groups as in sysfs: "0002:c903:000e:793c".
std::optional<Guid> parse_guid(std::string_view text);

// Returns "active", "armed", "init" or "down", or "" if the state is not known.
std::string_view to_text(PortState state);
// Parses those words, and the spellings of the tools too: "Initializing", "4: ACTIVE", "PORT_DOWN".
PortState parse_port_state(std::string_view text);

// Returns "infiniband" or "ethernet", or "" if the layer is not known.
std::string_view to_text(LinkLayer layer);
LinkLayer parse_link_layer(std::string_view text);
// The kernel and udev both begin the name of an IPoIB interface with "ib", as in ib0 and ibp7s0.
inline bool is_ipoib_name(std::string_view interface) { return interface.starts_with("ib"); }

std::string_view speed_name(Speed speed);
// Parses a name such as "QDR", in upper or lower case.
std::optional<Speed> speed_named(std::string_view name);
// Returns the speed whose lanes signal at about this rate, as in "4X 14.0625 Gbps". It takes 10 for QDR.
std::optional<Speed> speed_of_lane(double gbps);
// Returns the rate as `ibstat` rounds it, such as 40 for 4xQDR and 56 for 4xFDR, or 0 if it is not known.
double rate_gbps(Signalling signalling);
// Returns a text such as "4xQDR", or "" if the width or the speed is not known.
std::string to_text(Signalling signalling);
// Parses a text such as "4xQDR", in upper or lower case.
std::optional<Signalling> parse_signalling(std::string_view text);
// Takes the width or the speed from `rest` where `partial` lacks it.
Signalling filled_from(Signalling partial, Signalling rest);

// Returns a text such as "spark1:enp1s0f0np0", or the interface alone if the host has no name.
std::string to_text(const HostInterface& where);

}  // namespace sc::topo
