#include "libtopo/readers/format.hpp"

#include <algorithm>
#include <array>

#include "libtopo/readers/scanner.hpp"

namespace sc::topo::readers {

const Format* claimant(std::string_view line) {
  static constexpr std::array kFormats{&kIbnetdiscover, &kPortReport, &kNodeList,   &kIbstat,
                                       &kIbstatus,      &kIblinkinfo, &kSminfo,     &kIbdev2netdev,
                                       &kNmcliStatus,   &kNmcliShow,  &kIbvDevinfo, &kRdmaLink};
  const auto* found =
      std::ranges::find_if(kFormats, [&](const Format* format) { return format->claims(line); });
  return found == kFormats.end() ? nullptr : *found;
}

bool opens_netplan(std::string_view line) {
  return begins_with_any(line, {"network :", "\"network\" :", "'network' :"});
}

std::string Output::place(const Line& line) const { return fmt::format("{}:{}", printable(file), line.number); }

tl::unexpected<Error> Output::damaged(const Line& line) const {
  return fail(
      "{}: this line of {} output is cut short or damaged: {}; save the output again, with its lines unwrapped",
      place(line), tool, printable(line.text, 160));
}

tl::unexpected<Error> Output::cut_short(const Line& line, std::string_view evidence) const {
  return fail("{}: the {} output is cut short: {}; save all of it again", place(line), tool,
              printable(evidence, 300));
}

std::string Output::partial(const Line& line, std::size_t one_sided_links) const {
  return fmt::format(
      "{}: the {} output is cut short or covers a part of the fabric: it has {} from one end only, the first "
      "on this "
      "line.",
      place(line), tool, count_of(one_sided_links, "link"));
}

Port& port_of(Device& device, unsigned number) {
  auto port = std::ranges::lower_bound(device.ports, number, {}, &Port::number);
  if (port == device.ports.end() || port->number != number) {
    port = device.ports.emplace(port);
    port->number = number;
  }
  return *port;
}

void set_signalling(Port& port, Signalling signalling) {
  if (!signalling.is_known()) return;
  port.signalling = signalling;
  port.rate_gbps = rate_gbps(signalling);
}

std::string physical_state_of_constant(std::string_view constant) {
  std::string name;
  for (const auto word : split(constant, '_')) {
    if (!word.empty()) name += word.front() + to_lower(word.substr(1));
  }
  return name;
}

Device& Subnet::device(Guid guid) {
  const auto [place, is_new] = places_.try_emplace(guid, fabric_.devices.size());
  if (is_new) fabric_.devices.emplace_back().guid = guid;
  return fabric_.devices[place->second];
}

Port& Subnet::address(LinkEnd end, Guid port_guid, std::optional<unsigned> lid) {
  Device& owner = device(end.device);
  Port& addressed = port_of(owner, owner.kind == Device::Kind::kSwitch ? 0 : end.port);
  if (port_guid != Guid{}) addressed.guid = port_guid;
  if (lid) addressed.lid = lid;
  addressed.link_layer = LinkLayer::kInfiniBand;
  Port& port = port_of(owner, end.port);
  port.link_layer = LinkLayer::kInfiniBand;
  return port;
}

void Subnet::connect(const Link& link, const Line& line) {
  for (const LinkEnd end : {link.a, link.b}) {
    if (has(end.device)) set_signalling(port_of(device(end.device), end.port), link.signalling);
  }
  fabric_.links.push_back(link);
  link_lines_.push_back(line);
}

std::vector<Subnet::LooseEnd> Subnet::loose_ends() const {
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

}  // namespace sc::topo::readers
