// Reads `ibstat` and `ibstatus`, which list a host's adapters as headings and "name: value" fields.
#include <algorithm>
#include <set>

#include "libtopo/names.hpp"
#include "libtopo/readers/format.hpp"
#include "libtopo/readers/scanner.hpp"

namespace sc::topo::readers {
namespace {

bool skip_ibstat_heading(Scanner& scan) {
  return scan.skip_any(
      {"CA '", "CA: '", "Switch '", "Switch: '", "Router '", "iWARP RNIC '", "RNIC '", "??\? '"});
}

bool skip_ibstatus_heading(Scanner& scan) {
  return scan.skip_any({"Infiniband device '", "InfiniBand device '"});
}

bool is_ibstat_heading(std::string_view line) {
  Scanner scan(line);
  return skip_ibstat_heading(scan) && !line.ends_with(':');
}

bool is_ibstatus_heading(std::string_view line) {
  Scanner scan(line);
  return skip_ibstatus_heading(scan);
}

bool is_port_heading(std::string_view line) {
  Scanner scan(line);
  return scan.skip("Port") && scan.at_digit();
}

// Returns the name before the colon in lower case, with single spaces between its words.
std::string field_name(std::string_view line) {
  std::string name = to_lower(trim(line.substr(0, line.find(':'))));
  std::ranges::replace(name, '_', ' ');
  const auto doubled = std::ranges::unique(name, [](char one, char next) { return one == ' ' && next == ' '; });
  name.erase(doubled.begin(), doubled.end());
  return name;
}

bool is_field(std::string_view line) {
  static const std::set<std::string_view> kNames{"ca type",
                                                 "switch type",
                                                 "router type",
                                                 "iwarp rnic type",
                                                 "number of ports",
                                                 "firmware version",
                                                 "hardware version",
                                                 "node guid",
                                                 "system image guid",
                                                 "state",
                                                 "physical state",
                                                 "phys state",
                                                 "rate",
                                                 "real rate",
                                                 "base lid",
                                                 "lmc",
                                                 "sm lid",
                                                 "capability mask",
                                                 "port guid",
                                                 "link layer",
                                                 "transport",
                                                 "default gid"};
  return kNames.contains(field_name(line));
}

// Reads "200 Gb/sec (4X HDR)", "40 (FDR10)", "10 Gb/sec (4X)" or "56".
void read_rate(Scanner& value, Port& port) {
  if (!value.at_digit()) return;  // A port that is down may say "invalid".
  port.rate_gbps = value.decimal();
  if (!contains(value.rest(), "(")) return;
  value.until("(");
  Scanner detail(value.until(")"));
  if (!detail.at_digit()) return;
  const unsigned width = detail.number();
  detail.skip_any({"X", "x"});
  const auto speed = detail.rest().empty() ? Speed::kSdr : speed_named(detail.rest());
  if (speed) port.signalling = {width, *speed};
}

void read_default_gid(Scanner& value, Port& port) {
  constexpr std::size_t kLength = 39;
  const std::string_view gid = value.rest();
  // Only a GID with a subnet prefix ends in the port's GUID; RoCE also makes GIDs of IP addresses.
  if (gid.size() == kLength && gid.starts_with("fe")) port.guid = parse_guid(gid.substr(20)).value_or(Guid{});
}

void read_port_field(std::string_view name, Scanner& value, Port& port) {
  value.require(!value.rest().empty() || name == "rate");
  if (name == "state") {
    port.state = parse_port_state(value.rest());
    value.require(port.state != PortState::kUnknown || contains(value.rest(), "??") ||
                  contains(value.rest(), "NOP"));
  } else if (name == "physical state" || name == "phys state") {
    if (value.at_digit()) value.until(":");
    port.physical_state = value.rest();
  } else if (name == "rate") {
    read_rate(value, port);
  } else if (name == "base lid") {
    port.lid = value.number();
  } else if (name == "sm lid") {
    port.manager_lid = value.number();
  } else if (name == "port guid") {
    value.require(value.rest().size() >= 16);
    port.guid = value.guid();
  } else if (name == "default gid") {
    read_default_gid(value, port);
  } else if (name == "link layer") {
    port.link_layer = parse_link_layer(value.rest());
    value.require(port.link_layer != LinkLayer::kUnknown ||
                  value.skip_any({"Unknown", "Unspecified", "N/A", "iWARP"}));
  }
}

void read_device_field(std::string_view name, Scanner& value, Device& device) {
  if (name.ends_with(" type")) device.model = value.rest();
  if (name == "firmware version") device.firmware = value.rest();
  if (name == "number of ports") device.port_count = value.port_number();
  if (name == "node guid") device.guid = value.guid();
  if (name == "system image guid") device.system_guid = value.guid();
}

class AdapterList {
 public:
  // Every version of the tool prints `last_field` for each port. Newer ones add the link layer after it.
  AdapterList(const Output& output, std::string_view last_field) : output_(output), last_field_(last_field) {}

  Result<Fabric> read() {
    for (const Line& line : output_.lines) {
      if (const auto taken = take(line); !taken) return fail(taken.error());
      previous_ = line;
    }
    if (const auto closed = close_device(); !closed) return fail(closed.error());
    if (fabric_.devices.front().ports.empty()) {
      fabric_.gaps.push_back(output_.place(previous_) +
                             ": the ibstat output is cut short or brief: it has no ports.");
    }
    return std::move(fabric_);
  }

 private:
  Result<> take(const Line& line) {
    Scanner scan(without_remark(line.text));
    Result<> closed;
    if (skip_ibstat_heading(scan)) {
      closed = close_device();
      add_device(scan.until("'"));
      if (line.text.starts_with("Switch")) device().kind = Device::Kind::kSwitch;
    } else if (skip_ibstatus_heading(scan)) {
      closed = close_port();
      const std::string_view name = scan.until("'");
      if (fabric_.devices.empty() || device().name != name) add_device(name);
      scan.expect("port");
      port_ = &port_of(device(), scan.port_number());
    } else if (fabric_.devices.empty()) {
      return output_.cut_short(line, "it begins in the middle of an adapter");
    } else if (is_port_heading(line.text)) {
      closed = close_port();
      scan.expect("Port");
      port_ = &port_of(device(), scan.port_number());
    } else {
      std::string name = field_name(line.text);
      scan.until(":");
      if (fields_.contains(name)) return output_.cut_short(line, "a heading is missing before this line");
      if (port_ != nullptr) {
        read_port_field(name, scan, *port_);
      } else {
        read_device_field(name, scan, device());
      }
      fields_.insert(std::move(name));
    }
    return scan.ok() ? closed : output_.damaged(line);
  }

  Device& device() { return fabric_.devices.back(); }
  void add_device(std::string_view name) { fabric_.devices.emplace_back().name = name; }

  Result<> close_port() {
    const std::set<std::string> fields = std::exchange(fields_, {});
    const Port* port = std::exchange(port_, nullptr);
    if (port == nullptr) return {};
    if (fields.contains("link layer")) last_field_ = "link layer";
    if (device().guid == Guid{}) device().guid = port->guid;
    if (fields.contains(last_field_)) return {};
    return output_.cut_short(
        previous_, fmt::format("port {} of {} has no \"{}\"", port->number, device().name, last_field_));
  }

  Result<> close_device() {
    const bool is_brief = fields_.contains("system image guid");  // `ibstat -s` lists no ports.
    if (auto closed = close_port(); !closed || fabric_.devices.empty()) return closed;
    const std::size_t listed = device().ports.size();
    if (listed == 0 && is_brief && fabric_.devices.front().ports.empty()) return {};
    if (listed != 0 && (listed >= device().port_count || device().kind == Device::Kind::kSwitch)) return {};
    return output_.cut_short(previous_, fmt::format("it ends before port {} of {}", listed + 1, device().name));
  }

  const Output& output_;
  std::string last_field_;
  Fabric fabric_;
  Port* port_ = nullptr;
  std::set<std::string> fields_;  // The names of the fields since the last heading.
  Line previous_;
};

bool claims_ibstat(std::string_view line) {
  return is_ibstat_heading(line) || begins_with_any(line, {"Physical state:", "Port GUID:"});
}

}  // namespace

constexpr Format kIbstat{"ibstat", claims_ibstat,
                         [](std::string_view line) { return is_field(line) || is_port_heading(line); },
                         [](const Output& output) { return AdapterList(output, "port guid").read(); }, true};

constexpr Format kIbstatus{"ibstatus", is_ibstatus_heading, is_field,
                           [](const Output& output) { return AdapterList(output, "rate").read(); }, true};

}  // namespace sc::topo::readers
