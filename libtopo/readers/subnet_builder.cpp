#include "libtopo/readers/subnet_builder.hpp"

#include <algorithm>

namespace sc::topo::readers {

Device& SubnetBuilder::device(Guid guid) {
  const auto [place, is_new] = indexes_.try_emplace(guid, fabric_.devices.size());
  if (is_new) fabric_.devices.emplace_back().guid = guid;
  return fabric_.devices[place->second];
}

Port& SubnetBuilder::address(LinkEnd end, Guid port_guid, std::optional<unsigned> lid) {
  Device& owner = device(end.device);
  Port& addressed = port_of(owner, owner.kind == Device::Kind::kSwitch ? 0 : end.port);
  if (port_guid != Guid{}) addressed.guid = port_guid;
  if (lid) addressed.lid = lid;
  addressed.link_layer = LinkLayer::kInfiniBand;
  Port& port = port_of(owner, end.port);
  port.link_layer = LinkLayer::kInfiniBand;
  return port;
}

void SubnetBuilder::connect(const Link& link, const Line& line) {
  for (const LinkEnd end : {link.a, link.b}) {
    if (has(end.device)) set_signalling(port_of(device(end.device), end.port), link.signalling);
  }
  fabric_.links.push_back(link);
  link_lines_.push_back(line);
}

std::vector<SubnetBuilder::LooseEnd> SubnetBuilder::loose_ends() const {
  std::vector<LinkEnd> seen_from;
  seen_from.reserve(fabric_.links.size());
  for (const Link& link : fabric_.links) seen_from.push_back(link.a);
  std::ranges::sort(seen_from);
  std::vector<LooseEnd> loose;
  for (std::size_t index = 0; index < fabric_.links.size(); ++index) {
    const LinkEnd far = fabric_.links[index].b;
    if (!std::ranges::binary_search(seen_from, far)) loose.push_back({far, link_lines_[index]});
  }
  return loose;
}

Fabric SubnetBuilder::finish(const Output& output) && {
  if (const auto loose = loose_ends(); !loose.empty()) {
    fabric_.gaps.push_back(fmt::format(
        "{}: the {} output is cut short or covers a part of the fabric: it has {} from one end only, "
        "the first on this line.",
        output.place(loose.front().line), output.tool, count_of(loose.size(), "link")));
  }
  return std::move(fabric_);
}

}  // namespace sc::topo::readers
