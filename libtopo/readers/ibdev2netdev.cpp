// Reads `ibdev2netdev`, also with -v: which network interface belongs to which RDMA port.
#include "libtopo/names.hpp"
#include "libtopo/readers/format.hpp"
#include "libtopo/readers/scanner.hpp"

namespace sc::topo::readers {
namespace {

bool starts_ibdev2netdev(std::string_view line) {
  return contains(line, " ==>") && contains(line, " port ") && !contains(line, "==(");
}

// Recognizes a line that is cut short before its arrow, so that it is reported as damaged.
bool continues_ibdev2netdev(std::string_view line) {
  Scanner scan(line);
  const bool has_pci_address = scan.at_digit() && line.find(':') == 4;
  scan.word();
  return (has_pci_address && contains(line, " (MT")) || (scan.word() == "port" && scan.at_digit());
}

// Reads "mlx5_0", or "0000:02:00.0 mlx5_0 (MT4115 - MT1523X04353) CX456A - ConnectX-4 QSFP fw 12.23.1020".
Device read_device(Scanner scan) {
  Device device;
  device.name = scan.word();
  if (contains(device.name, ":") && !scan.rest().empty() && !scan.rest().starts_with('(')) {
    device.pci_address = device.name;
    device.name = scan.word();
  }
  if (scan.skip("(")) device.model = scan.word();
  if (contains(scan.rest(), "fw ")) {
    scan.until_last("fw ");
    device.firmware = scan.word();
  }
  return device;
}

Result<Fabric> read_ibdev2netdev(const Output& output) {
  Fabric fabric;
  Host& host = fabric.hosts.emplace_back();
  for (const Line& line : output.lines) {
    Scanner scan(line.text);
    Device device = read_device(Scanner(scan.until_last(" port ")));
    Port& port = port_of(device, scan.port_number());
    if (scan.skip("(")) port.state = parse_port_state(scan.until(")"));
    scan.expect("==>");
    Interface& interface = host.interfaces.emplace_back();
    interface.name = scan.until("(");
    interface.carrier = to_lower(scan.until(")")) == "up";
    if (!scan.ok()) return output.damaged(line);
    port.netdev = interface.name;
    if (is_ipoib_name(interface.name)) port.link_layer = LinkLayer::kInfiniBand;
    // A port's VLANs and partitions follow its own interface.
    const bool is_child = !fabric.devices.empty() && fabric.devices.back().name == device.name &&
                          fabric.devices.back().ports.front().number == port.number;
    if (!is_child) fabric.devices.push_back(std::move(device));
  }
  return fabric;
}

}  // namespace

constexpr Format kIbdev2netdev{"ibdev2netdev", starts_ibdev2netdev, continues_ibdev2netdev, read_ibdev2netdev,
                               true};

}  // namespace sc::topo::readers
