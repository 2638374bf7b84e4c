// Lists the fields of the model with their JSON names. The same lists serve for writing, reading and merging,
// so these cannot differ. each_field() calls `visit` with a field's name, and that field of every record given.
#pragma once

#include <concepts>

#include "libtopo/fabric.hpp"

namespace sc::topo {

template <typename Given, typename Wanted>
concept MaybeConst = std::same_as<std::remove_const_t<Given>, Wanted>;

void each_field(auto visit, MaybeConst<Signalling> auto&... signalling) {
  visit("width", signalling.width...);
  visit("speed", signalling.speed...);
}

void each_field(auto visit, MaybeConst<Gid> auto&... gid) {
  visit("index", gid.index...);
  visit("value", gid.value...);
  visit("type", gid.type...);
  visit("netdev", gid.netdev...);
}

void each_field(auto visit, MaybeConst<Port> auto&... port) {
  visit("number", port.number...);
  visit("state", port.state...);
  visit("rate_gbps", port.rate_gbps...);
  visit("lid", port.lid...);
  visit("link_layer", port.link_layer...);
  visit("guid", port.guid...);
  visit("physical_state", port.physical_state...);
  visit("signalling", port.signalling...);
  visit("supported", port.supported...);
  visit("manager_lid", port.manager_lid...);
  visit("manager_answers", port.manager_answers...);
  visit("netdev", port.netdev...);
  visit("gids", port.gids...);
  visit("counters", port.counters...);
  visit("rises", port.rises...);
  visit("watched_seconds", port.watched_seconds...);
}

void each_field(auto visit, MaybeConst<PcieLink> auto&... link) {
  visit("gigatransfers", link.gigatransfers...);
  visit("width", link.width...);
}

// The kind is not listed, because in JSON the list that a device is in tells its kind.
void each_field(auto visit, MaybeConst<Device> auto&... device) {
  visit("name", device.name...);
  visit("guid", device.guid...);
  visit("system_guid", device.system_guid...);
  visit("description", device.description...);
  visit("host", device.host...);
  visit("model", device.model...);
  visit("firmware", device.firmware...);
  visit("pci_address", device.pci_address...);
  visit("pcie", device.pcie...);
  visit("best_pcie", device.best_pcie...);
  visit("port_count", device.port_count...);
  visit("ports", device.ports...);
}

void each_field(auto visit, MaybeConst<LinkEnd> auto&... end) {
  visit("guid", end.device...);
  visit("port", end.port...);
}

void each_field(auto visit, MaybeConst<Link> auto&... link) {
  visit("a", link.a...);
  visit("b", link.b...);
  visit("signalling", link.signalling...);
  visit("could_be", link.could_be...);
}

void each_field(auto visit, MaybeConst<SubnetManager> auto&... manager) {
  visit("guid", manager.guid...);
  visit("lid", manager.lid...);
  visit("state", manager.state...);
  visit("host", manager.host...);
  visit("priority", manager.priority...);
}

void each_field(auto visit, MaybeConst<Interface> auto&... interface) {
  visit("name", interface.name...);
  visit("kind", interface.kind...);
  visit("mac", interface.mac...);
  visit("enabled", interface.enabled...);
  visit("carrier", interface.carrier...);
  visit("mtu", interface.mtu...);
  visit("rate_gbps", interface.rate_gbps...);
  visit("addresses", interface.addresses...);
  visit("dhcp", interface.dhcp...);
  visit("link_local", interface.link_local...);
  visit("connection", interface.connection...);
  visit("counters", interface.counters...);
  visit("rises", interface.rises...);
  visit("watched_seconds", interface.watched_seconds...);
}

void each_field(auto visit, MaybeConst<Host> auto&... host) {
  visit("name", host.name...);
  visit("interfaces", host.interfaces...);
  visit("netplan", host.netplan...);
  visit("has_verbs_devices", host.has_verbs_devices...);
  visit("memlock", host.memlock...);
  visit("is_memlock_waived", host.is_memlock_waived...);
}

void each_field(auto visit, MaybeConst<HostInterface> auto&... where) {
  visit("host", where.host...);
  visit("interface", where.interface...);
}

void each_field(auto visit, MaybeConst<Probe> auto&... probe) {
  visit("from", probe.from...);
  visit("to", probe.to...);
  visit("address", probe.address...);
  visit("size", probe.size...);
  visit("small_arrived", probe.small_arrived...);
  visit("full_arrived", probe.full_arrived...);
}

void each_field(auto visit, MaybeConst<Sighting> auto&... sighting) {
  visit("from", sighting.from...);
  visit("heard_on", sighting.heard_on...);
}

// The devices and the links are not listed, because their JSON has another shape than the model.
void each_field(auto visit, MaybeConst<Fabric> auto&... fabric) {
  visit("subnet_managers", fabric.managers...);
  visit("hosts", fabric.hosts...);
  visit("probes", fabric.probes...);
  visit("sightings", fabric.sightings...);
  visit("surveyed_unix_ms", fabric.surveyed_unix_ms...);
  visit("manager_was_sought", fabric.manager_was_sought...);
  visit("is_whole_cluster", fabric.is_whole_cluster...);
  visit("gaps", fabric.gaps...);
}

}  // namespace sc::topo
