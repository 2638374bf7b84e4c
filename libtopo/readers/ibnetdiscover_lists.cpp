// Reads the lists of `ibnetdiscover`: a line for each port (-p), or for each node (-l, `ibhosts`,
// `ibswitches`).
#include "libtopo/names.hpp"
#include "libtopo/readers/scanner.hpp"
#include "libtopo/readers/subnet_builder.hpp"

namespace sc::topo::readers {
namespace {

Device::Kind kind_named(std::string_view name) {
  if (name.starts_with('S')) return Device::Kind::kSwitch;
  return name.starts_with('R') ? Device::Kind::kRouter : Device::Kind::kAdapter;
}

bool is_port_line(std::string_view line) {
  Scanner scan(line);
  const std::string_view kind = scan.word();
  return (kind == "CA" || kind == "SW" || kind == "RT") && scan.at_digit();
}

// Reads "CA 134 1 0x7cfe9003003b4bde". This list has no node GUIDs, so each port of an adapter counts as a
// device.
LinkEnd read_end(Scanner& scan, SubnetBuilder& subnet) {
  const Device::Kind kind = kind_named(scan.word());
  const unsigned lid = scan.number();
  const unsigned port = scan.port_number();
  const LinkEnd end{scan.guid(), port};
  subnet.device(end.device).kind = kind;
  subnet.address(end, end.device, lid);
  return end;
}

Result<Fabric> read_ports(const Output& output) {
  SubnetBuilder subnet;
  for (const Line& line : output.lines) {
    Scanner scan(line.text);
    Link link;
    link.a = read_end(scan, subnet);
    std::string rate(scan.word());
    rate += scan.word();
    link.signalling = parse_signalling(rate).value_or(Signalling{});
    if (scan.skip("-")) {
      link.b = read_end(scan, subnet);
      scan.expect("( '");
      subnet.device(link.a.device).description = scan.until("' - '");
      subnet.device(link.b.device).description = scan.until_last("'");
      scan.expect(")");
      subnet.connect(link, line);
    } else {
      scan.expect("'");
      subnet.device(link.a.device).description = scan.until_last("'");
    }
    if (!scan.ok()) return output.damaged(line);
  }
  return std::move(subnet).finish(output);
}

// Recognizes a line such as: Ca : 0x0002c903000e28da ports 1 devid 0x673c vendid 0x2c9 "esxi2 HCA-1"
bool is_node_line(std::string_view line) {
  Scanner scan(line);
  scan.require(scan.skip_any({"Ca :", "Switch :", "Router :", "Rt :"}));
  scan.guid();
  return scan.ok() && scan.word() == "ports";
}

Result<Fabric> read_nodes(const Output& output) {
  SubnetBuilder subnet;
  for (const Line& line : output.lines) {
    Scanner scan(line.text);
    const Device::Kind kind = kind_named(scan.until(":"));
    Device& device = subnet.device(scan.guid());
    device.kind = kind;
    scan.expect("ports");
    device.port_count = scan.port_number();
    scan.until("\"");
    device.description = scan.until_last("\"");
    if (scan.skip_any({"base port 0 lid", "enhanced port 0 lid"}))
      subnet.address({device.guid, 0}, {}, scan.number());
    if (!scan.ok()) return output.damaged(line);
  }
  return std::move(subnet).finish(output);
}

}  // namespace

constexpr Format kPortReport{"ibnetdiscover -p", is_port_line, nullptr, read_ports, false};
constexpr Format kNodeList{"ibnetdiscover -l", is_node_line, nullptr, read_nodes, false};

}  // namespace sc::topo::readers
