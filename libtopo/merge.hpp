// Merges several views of one fabric, such as the output of different tools or the surveys of different hosts.
#pragma once

#include "libtopo/fabric.hpp"

namespace sc::topo {

// Merges the parts, in time that grows in line with their size. A device is recognized by its GUID or that of a
// port, and failing both by its host and name. Each link is kept once. Where two parts disagree the later one
// wins, but a value that is not known overwrites nothing.
Fabric merge(std::vector<Fabric> parts);

// Makes up a GUID for a device that a source knows only by description and LID, so that links can lead to it.
// merge() replaces it if another part has the real one. It is the same on every run, so saved fabrics compare
// equal.
Guid placeholder_guid(std::string_view description, unsigned lid);
bool is_placeholder(Guid guid);

}  // namespace sc::topo
