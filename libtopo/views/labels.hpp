// What the views call devices and rates. The results are not yet safe to print.
#pragma once

#include <unordered_map>

#include "libtopo/fabric.hpp"

namespace sc::topo {

// Returns a label such as "spark1:rocep1s0f0" or "esxi2 HCA-1", or the GUID of a device with no name.
std::string label_of(const Device& device);
// Returns the device's host, or else the host name that usually begins an adapter's description, or else "".
std::string host_of(const Device& device);
// Recognizes the adapter inside a switch that does its in-network reductions.
bool is_aggregation_node(const Device& device);
// Returns a label such as "40 Gb/s 4xQDR", or as much of it as is known.
std::string rate_label(double gbps, Signalling signalling);
// Compares names so that "n2" comes before "n10".
bool in_natural_order(const std::string& a, const std::string& b);

using DevicesByGuid = std::unordered_map<Guid, const Device*>;
// Indexes the devices by their own GUIDs and by those of their ports. The result points into `fabric`.
DevicesByGuid index_devices(const Fabric& fabric);

}  // namespace sc::topo
