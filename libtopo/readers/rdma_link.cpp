// Reads iproute2's `rdma link`, also with -d: each RDMA port's state and network interface, a line a port.
#include "libtopo/names.hpp"
#include "libtopo/readers/format.hpp"
#include "libtopo/readers/scanner.hpp"

namespace sc::topo::readers {
namespace {

// Steps over the start of "link mlx5_0/1 ...", or of "1/1: mlx5_0/1: ..." from an older iproute2, and returns
// "mlx5_0/1". It returns "" if the line is not of that kind.
std::string_view take_port_name(Scanner& scan) {
  const std::string_view first = scan.word();
  const bool is_numbered = Scanner(first).at_digit() && contains(first, "/") && first.ends_with(':');
  if (first != "link" && !is_numbered) return {};
  std::string_view name = scan.word();
  if (name.ends_with(':')) name.remove_suffix(1);
  const auto slash = name.rfind('/');
  if (slash == 0 || slash == std::string_view::npos) return {};
  return Scanner(name.substr(slash + 1)).at_digit() ? name : "";
}

bool starts_rdma_link(std::string_view line) {
  Scanner scan(line);
  return contains(line, "/") && !take_port_name(scan).empty();
}

// -d adds an InfiniBand port's capabilities on a line of their own.
bool continues_rdma_link(std::string_view line) { return line.starts_with("caps:"); }

void read_fields(Scanner& scan, Port& port) {
  bool has_states = false;
  while (scan.ok() && !scan.rest().empty()) {
    const std::string_view name = scan.word();
    const std::string_view text = scan.word();
    Scanner value(text);
    scan.require(!text.empty());
    if (name == "subnet_prefix") port.link_layer = LinkLayer::kInfiniBand;
    if (name == "lid") port.lid = value.number();
    if (name == "sm_lid") port.manager_lid = value.number();
    if (name == "netdev") port.netdev = text;
    if (name == "state") {
      port.state = parse_port_state(text);
      has_states = port.state != PortState::kUnknown || text == "NOP" || text == "UNKNOWN";
    }
    if (name == "physical_state") port.physical_state = physical_state_of_constant(text);
    scan.require(value.ok());
  }
  scan.require(has_states && !port.physical_state.empty());
  // Only an InfiniBand port has a subnet prefix.
  if (port.link_layer == LinkLayer::kUnknown && !port.netdev.empty()) port.link_layer = LinkLayer::kEthernet;
}

Result<Fabric> read_rdma_link(const Output& output) {
  Fabric fabric;
  Host& host = fabric.hosts.emplace_back();
  for (const Line& line : output.lines) {
    if (continues_rdma_link(line.text)) continue;
    Scanner scan(without_remark(line.text));
    Scanner name(take_port_name(scan));
    Device& device = fabric.devices.emplace_back();
    device.name = name.until_last("/");
    Port& port = port_of(device, name.port_number());
    read_fields(scan, port);
    if (!scan.ok() || !name.ok() || !name.rest().empty()) return output.damaged(line);
    if (!port.netdev.empty()) host.interfaces.push_back({.name = port.netdev});
  }
  return fabric;
}

}  // namespace

constexpr Format kRdmaLink{"rdma link", starts_rdma_link, continues_rdma_link, read_rdma_link, true};

}  // namespace sc::topo::readers
