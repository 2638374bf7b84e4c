#include "libtopo/readers/format.hpp"

#include <algorithm>
#include <array>

#include "libtopo/names.hpp"
#include "libtopo/readers/scanner.hpp"

namespace sc::topo::readers {

const Format* format_claiming(std::string_view line) {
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

}  // namespace sc::topo::readers
