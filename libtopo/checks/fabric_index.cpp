#include "libtopo/checks/fabric_index.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "libtopo/names.hpp"

namespace sc::topo {
namespace {

std::string plain_label(const Device& device) {
  if (!device.name.empty() && !device.host.empty()) return device.host + ":" + device.name;
  if (!device.name.empty()) return device.name;
  return device.description.empty() ? to_text(device.guid) : device.description;
}

}  // namespace

FabricIndex::FabricIndex(const Fabric& source) : fabric(source), layout(source) {
  for (const Device& one : fabric.devices) {
    ++label_uses_[plain_label(one)];
    devices_[one.guid] = &one;
    for (const Port& each : one.ports) {
      devices_.emplace(each.guid, &one);
      ports.emplace_back(one, each);
    }
  }
  devices_.erase(Guid{});
  for (const Link& link : fabric.links) links_[link.a] = links_[link.b] = &link;
  for (const Connector& connector : layout.connectors) {
    for (const Attachment& one : connector) {
      for (const auto& subnet : one.subnets) on_subnet[subnet].push_back(&one);
    }
  }
}

const Device* FabricIndex::device(Guid guid) const {
  const auto found = devices_.find(guid);
  return found == devices_.end() ? nullptr : found->second;
}

const Port* FabricIndex::port(LinkEnd end) const {
  const Device* owner = device(end.device);
  if (!owner) return nullptr;
  const auto found = std::ranges::find(owner->ports, end.port, &Port::number);
  return found == owner->ports.end() ? nullptr : &*found;
}

const Link* FabricIndex::link_at(LinkEnd end) const {
  const auto found = links_.find(end);
  return found == links_.end() ? nullptr : found->second;
}

const Attachment* FabricIndex::attachment(const Device& device, const Port& port) const {
  return port.netdev.empty() ? nullptr : layout.find({device.host, port.netdev});
}

// Finds the interface on another host with which `one` has a subnet to itself.
const Attachment* FabricIndex::only_neighbour(const Attachment& one) const {
  for (const auto& subnet : one.subnets) {
    const Attachments& all = on_subnet.at(subnet);
    if (all.size() == 2 && all[0]->where.host != all[1]->where.host) return all[0] == &one ? all[1] : all[0];
  }
  return nullptr;
}

const Attachment* FabricIndex::far_end(const Attachment& one) const {
  if (const Attachment* neighbour = only_neighbour(one)) return neighbour;
  const Connector& twins = layout.connectors[one.connector];
  // If its twin has a neighbour, the far end is that neighbour's twin.
  for (const Attachment& twin : twins) {
    const Attachment* taken = only_neighbour(twin);
    if (!taken) continue;
    for (const Attachment& other : layout.connectors[taken->connector]) {
      if (&other != taken) return &other;
    }
  }
  const Members& members = layout.actual.around(one.connector);
  if (members.size() != 2 || layout.host_of(members[0]) == layout.host_of(members[1])) return nullptr;
  const Connector& other = layout.connectors[members[0] == one.connector ? members[1] : members[0]];
  return &one == &twins.front() ? &other.front() : &other.back();
}

Attachments FabricIndex::attachments(const Members& members) const {
  Attachments all;
  for (const auto member : members) {
    for (const Attachment& one : layout.connectors[member]) all.push_back(&one);
  }
  return all;
}

bool FabricIndex::is_infiniband(const Device& device, const Port& port) const {
  if (port.link_layer != LinkLayer::kUnknown) return port.link_layer == LinkLayer::kInfiniBand;
  if (const Attachment* one = attachment(device, port); one && one->is_infiniband()) return true;
  return device.kind == Device::Kind::kSwitch || link_at({device.guid, port.number}) != nullptr;
}

std::string FabricIndex::label(const Device& device) const {
  std::string plain = plain_label(device);
  const auto uses = label_uses_.find(plain);
  if (uses == label_uses_.end() || uses->second == 1) return plain;
  return fmt::format("{} ({})", plain, to_text(device.guid));
}

Place FabricIndex::place(const Device& device, const Port& port) const {
  if (const Attachment* one = attachment(device, port)) return place_of(*one);
  return {fmt::format("{} port {}", label(device), port.number), LinkEnd{device.guid, port.number}, {}};
}

Place FabricIndex::place(LinkEnd end) const {
  const Device* owner = device(end.device);
  if (const Port* known = port(end)) return place(*owner, *known);
  return {fmt::format("{} port {}", owner ? label(*owner) : to_text(end.device), end.port), end, {}};
}

Places FabricIndex::places(const Members& members) const { return places_of(attachments(members)); }

Places FabricIndex::both_ends(const Device& device, const Port& port) const {
  const LinkEnd end{device.guid, port.number};
  if (const Link* link = link_at(end)) return {place(device, port), place(link->a == end ? link->b : link->a)};
  const Attachment* one = attachment(device, port);
  return one && !one->is_infiniband() ? both_ends(*one) : Places{place(device, port)};
}

Places FabricIndex::both_ends(const Attachment& one) const {
  const Attachment* other = far_end(one);
  return other ? places_of({&one, other}) : places_of({&one});
}

Place place_of(const Attachment& one) {
  Place place{to_text(one.where), {}, one.where};
  if (one.port) place.port = LinkEnd{one.device->guid, one.port->number};
  return place;
}

Places places_of(const Attachments& attachments) {
  Places places;
  for (const Attachment* one : attachments) places.push_back(place_of(*one));
  return places;
}

Place place_of_host(std::string_view host) { return {std::string(host.empty() ? "this host" : host)}; }

void append(Places& places, const Places& more) { places.insert(places.end(), more.begin(), more.end()); }

std::string listed(Words items) {
  constexpr std::size_t kMaxListed = 6;
  if (items.size() < 2) return join(items, "");
  const bool is_long = items.size() > kMaxListed;
  const std::size_t leading = is_long ? kMaxListed - 1 : items.size() - 1;
  const std::string last = is_long ? fmt::format("{} more", items.size() - leading) : items.back();
  items.resize(leading);
  return join(items, ", ") + " and " + last;
}

std::string listed(const Places& places) {
  Words names;
  for (const Place& one : places) names.push_back(one.name);
  return listed(names);
}

std::string with_peer(const Places& ends) {
  return ends.size() < 2 ? ends[0].name : fmt::format("{} (cabled to {})", ends[0].name, ends[1].name);
}

}  // namespace sc::topo
