// Reads the topology file that `ibnetdiscover` prints, also with --full and --grouping.
#include "libtopo/names.hpp"
#include "libtopo/readers/scanner.hpp"
#include "libtopo/readers/subnet_builder.hpp"

namespace sc::topo::readers {
namespace {

// Recognizes a line such as: Switch 36 "S-e41d2d030003e470" ...
bool is_node(std::string_view line) {
  Scanner scan(line);
  if (!scan.skip_any({"Switch", "Ca", "Hca", "Rt"}) || scan.rest().starts_with("0x")) return false;
  scan.number();
  return scan.ok() && (scan.rest().empty() || scan.skip("\""));
}

// Recognizes a line such as: [3] "H-0002c903003421b0"[2](2c903003421b2) ...
bool is_link(std::string_view line) {
  Scanner scan(line);
  scan.expect("[");
  scan.number();
  return scan.ok() && (scan.rest().empty() || scan.skip_any({"] \"", "] (", "] [ext"}));
}

bool is_attribute(std::string_view line) {
  return begins_with_any(line, {"vendid=", "devid=", "sysimgguid=", "switchguid=", "caguid=", "rtguid="});
}

bool starts_ibnetdiscover(std::string_view line) {
  return is_link(line) || is_node(line) || is_attribute(line) ||
         begins_with_any(line, {"# Topology file:", "# Initiated from node"});
}

bool is_group_heading(std::string_view line) {
  return begins_with_any(line, {"Chassis", "Non-Chassis Nodes", "Hostname:"});
}

Guid read_node_id(Scanner& scan) {
  scan.require(scan.skip_any({"\"S-", "\"H-", "\"R-"}));
  const Guid guid = scan.guid();
  scan.expect("\"");
  return guid;
}

// Reads a port's number, such as "[2]", which its number on the chassis and its GUID may follow.
std::pair<unsigned, Guid> read_port(Scanner& scan) {
  scan.expect("[");
  const unsigned number = scan.port_number();
  scan.expect("]");
  if (scan.skip("[ext")) scan.until("]");
  if (!scan.skip("(")) return {number, Guid{}};
  const Guid guid = scan.guid();
  scan.expect(")");
  return {number, guid};
}

class Topology {
 public:
  explicit Topology(const Output& output) : output_(output) {}

  Result<Fabric> read() {
    for (const Line& line : output_.lines) {
      Scanner scan(line.text);
      if (is_link(line.text)) {
        if (!node_) return output_.cut_short(line, "the node that this link belongs to is missing");
        read_link(scan, line);
      } else if (is_node(line.text)) {
        read_node(scan);
      } else if (is_attribute(line.text)) {
        read_attribute(scan);
      } else if (scan.skip("# Initiated from node")) {
        origin_ = parse_guid(scan.word());
      }
      if (!scan.ok()) return output_.damaged(line);
    }
    return finish();
  }

 private:
  void read_attribute(Scanner& scan) {
    node_.reset();
    if (scan.skip("sysimgguid=")) system_guid_ = scan.guid();
    if (scan.skip("switchguid=") && contains(scan.rest(), "(")) {
      scan.guid();
      if (scan.skip("(")) switch_port_guid_ = scan.guid();
    }
  }

  void read_node(Scanner& scan) {
    const std::string_view kind = scan.word();
    const unsigned port_count = scan.port_number();
    node_ = read_node_id(scan);
    Device& device = subnet_.device(*node_);
    device.port_count = port_count;
    device.system_guid = std::exchange(system_guid_, {});
    if (scan.skip("#"))
      device.description = scan.skip("\"") ? scan.until_last("\"") : unquoted_description(scan);
    if (kind == "Rt") device.kind = Device::Kind::kRouter;
    if (kind != "Switch") return;
    device.kind = Device::Kind::kSwitch;
    std::optional<unsigned> lid;
    if (contains(scan.rest(), "lid")) {
      scan.until_last("lid");
      lid = scan.number();
    }
    subnet_.address({*node_, 0}, std::exchange(switch_port_guid_, {}), lid);
  }

  // Reads a description from an early version of the tool, which prints no quotes around it.
  static std::string_view unquoted_description(const Scanner& scan) {
    const std::string_view rest = scan.rest();
    return trim(rest.substr(0, std::min(rest.find(" base port 0"), rest.find(" enhanced port 0"))));
  }

  void read_link(Scanner& scan, const Line& line) {
    const auto [port, port_guid] = read_port(scan);
    Link link;
    link.a = {node_.value_or(Guid{}), port};
    link.b.device = read_node_id(scan);
    link.b.port = read_port(scan).first;
    std::optional<unsigned> lid;
    scan.skip("#");
    if (scan.skip("lid")) lid = scan.number();
    if (contains(scan.rest(), "\"")) scan.until_last("\"");
    if (scan.skip("lid")) scan.number();
    // Early versions print no rate, and each version prints "???" for a speed that is newer than itself.
    const std::string_view rate = scan.word();
    const auto signalling = parse_signalling(rate);
    scan.require(signalling || contains(rate, "??") || (!has_rates_ && !contains(rate, "x")));
    has_rates_ = has_rates_ || signalling;
    link.signalling = signalling.value_or(Signalling{});
    if (!scan.ok()) return;
    subnet_.address(link.a, port_guid, lid);
    subnet_.connect(link, line);
  }

  Result<Fabric> finish() {
    const Line& last = output_.lines.back();
    if (!node_) return output_.cut_short(last, "it ends before a node's description");
    for (const auto& [missing, line] : subnet_.loose_ends()) {
      if (subnet_.has(missing.device) && missing.device != *node_) continue;
      return output_.cut_short(last, fmt::format("line {} leads to port {} of {}, which it never describes",
                                                 line.number, missing.port, to_text(missing.device)));
    }
    if (origin_ && !subnet_.has(*origin_))
      return output_.cut_short(last, "it lacks the node that it started from");
    return std::move(subnet_).finish(output_);
  }

  const Output& output_;
  SubnetBuilder subnet_;
  std::optional<Guid> origin_;
  std::optional<Guid> node_;
  // These two GUIDs are printed before the line of their node.
  Guid system_guid_{};
  Guid switch_port_guid_{};
  bool has_rates_ = false;
};

}  // namespace

constexpr Format kIbnetdiscover{"ibnetdiscover", starts_ibnetdiscover, is_group_heading,
                                [](const Output& output) { return Topology(output).read(); }, false};

}  // namespace sc::topo::readers
