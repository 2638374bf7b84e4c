// Reads `nmcli device`, as a table or terse (-t), and `nmcli device show`.
#include "libtopo/readers/format.hpp"
#include "libtopo/readers/scanner.hpp"

namespace sc::topo::readers {
namespace {

bool is_state(std::string_view text) {
  return begins_with_any(text, {"connected", "connecting", "disconnected", "unavailable", "unmanaged",
                                "deactivating", "connection failed"});
}

void set_state(Interface& interface, std::string_view state) {
  if (state.starts_with("connected")) interface.enabled = true;
  // Bridges and the like count as connected without a carrier.
  if (interface.kind != "ethernet" && interface.kind != "infiniband") return;
  if (state == "connected") interface.carrier = true;
  if (state == "unavailable") interface.carrier = false;
}

void set_connection(Interface& interface, std::string_view name) {
  if (name != "--") interface.connection = name;
}

bool is_header(std::string_view line) { return begins_with_any(line, {"DEVICE TYPE STATE"}); }

bool is_terse(std::string_view line) { return contains(line.substr(0, line.find(' ')), ":"); }

// Reads the first two columns, which are the device and its type.
Interface read_row_start(Scanner& scan) {
  const bool terse = is_terse(scan.rest());
  Interface interface;
  interface.name = terse ? scan.until(":") : scan.word();
  interface.kind = terse ? scan.until(":") : scan.word();
  return interface;
}

bool is_row(std::string_view line) {
  Scanner scan(line);
  read_row_start(scan);
  return scan.ok() && is_state(scan.rest());
}

bool has_wired_kind(std::string_view line) {
  Scanner scan(line);
  const std::string kind = read_row_start(scan).kind;
  return kind == "ethernet" || kind == "infiniband";
}

Result<Fabric> read_status(const Output& output) {
  Fabric fabric;
  Host& host = fabric.hosts.emplace_back();
  bool names_connections = false;
  for (const Line& line : output.lines) {
    if (is_header(line.text)) {
      names_connections = line.text.ends_with("CONNECTION");
      continue;
    }
    Scanner scan(line.text);
    Interface interface = read_row_start(scan);
    std::string state(is_terse(line.text) ? scan.until(":") : scan.word());
    if (scan.skip("(")) state.append(" ").append(scan.until(")"));
    if (scan.skip("failed")) state += " failed";
    if (!scan.ok() || !is_state(state) || (names_connections && scan.rest().empty()))
      return output.damaged(line);
    set_state(interface, state);
    set_connection(interface, scan.rest());
    host.interfaces.push_back(std::move(interface));
  }
  if (host.interfaces.empty()) return output.cut_short(output.lines.back(), "the table has no rows");
  return fabric;
}

void read_property(Scanner& scan, Interface& interface) {
  const std::string_view name = scan.until(":");
  if (name == "GENERAL.TYPE") interface.kind = scan.rest();
  if (name == "GENERAL.HWADDR" && contains(scan.rest(), ":")) interface.mac = to_lower(scan.rest());
  if (name == "GENERAL.MTU") interface.mtu = scan.number();
  if (name == "GENERAL.CONNECTION") set_connection(interface, scan.rest());
  if (name == "WIRED-PROPERTIES.CARRIER") interface.carrier = scan.rest() == "on";
  if (name == "GENERAL.STATE") {
    scan.until("(");
    set_state(interface, scan.until_last(")"));
  }
  if (name.starts_with("IP4.ADDRESS") || name.starts_with("IP6.ADDRESS")) {
    scan.require(contains(scan.rest(), "/"));
    if (!interface.addresses) interface.addresses.emplace();
    interface.addresses->emplace_back(scan.rest());
  }
}

Result<Fabric> read_show(const Output& output) {
  Fabric fabric;
  std::vector<Interface>& interfaces = fabric.hosts.emplace_back().interfaces;
  for (const Line& line : output.lines) {
    Scanner scan(line.text);
    if (scan.skip("GENERAL.DEVICE:")) {
      interfaces.emplace_back().name = scan.rest();
    } else {
      read_property(scan, interfaces.back());
    }
    if (!scan.ok()) return output.damaged(line);
  }
  return fabric;
}

}  // namespace

constexpr Format kNmcliStatus{
    "nmcli device",
    [](std::string_view line) { return is_header(line) || (is_row(line) && has_wired_kind(line)); },
    [](std::string_view line) { return is_row(line) || has_wired_kind(line); }, read_status, true};

constexpr Format kNmcliShow{
    "nmcli device show", [](std::string_view line) { return line.starts_with("GENERAL.DEVICE:"); },
    [](std::string_view line) {
      return begins_with_any(line, {"GENERAL.", "WIRED-PROPERTIES.", "IP4.", "IP6.", "DHCP4.", "DHCP6."});
    },
    read_show, true};

}  // namespace sc::topo::readers
