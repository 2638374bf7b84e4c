// Reads `ibv_devinfo`, also with -v, which lists a host's adapters and their ports as "name: value" fields.
#include <set>

#include "libtopo/names.hpp"
#include "libtopo/readers/format.hpp"
#include "libtopo/readers/prompt.hpp"
#include "libtopo/readers/scanner.hpp"

namespace sc::topo::readers {
namespace {

bool starts_ibv_devinfo(std::string_view line) {
  return begins_with_any(line, {"hca_id:", "phys_port_cnt:", "state: PORT_", "active_mtu:"});
}

// With -v there are scores of fields, which differ from one version to the next, and lists of capabilities.
bool continues_ibv_devinfo(std::string_view line) {
  constexpr std::string_view kNameLetters = "abcdefghijklmnopqrstuvwxyz0123456789_";
  constexpr std::string_view kFlagLetters = "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
  const auto name_end = line.find_first_not_of(kNameLetters);
  const bool is_field = name_end != 0 && name_end != std::string_view::npos && line[name_end] == ':' &&
                        !is_message_label(line.substr(0, name_end));
  return is_field || line.find_first_not_of(kFlagLetters) == std::string_view::npos ||
         line.ends_with("caps:") || line.ends_with(" offload") || line.ends_with(" not supported") ||
         begins_with_any(line, {"GID[", "Unknown flags:", "NO SUPPORT", "Delay drop",
                                "completion timestamp_mask:", "maximum available device memory:"});
}

// Reads a GUID such as "0002:c903:000e:793c".
Guid read_guid(Scanner& value) {
  constexpr std::size_t kLength = 19;
  const auto guid = parse_guid(value.rest());
  value.require(guid && value.rest().size() == kLength);
  return guid.value_or(Guid{});
}

// Reads a speed such as "25.0 Gbps (32)". QDR and FDR10 have the same rate, and only the code tells them apart.
Speed read_speed(Scanner& value) {
  if (!value.at_digit()) return Speed::kUnknown;
  if (value.rest().ends_with("(8)")) return Speed::kFdr10;
  return speed_of_lane(value.decimal()).value_or(Speed::kUnknown);
}

void read_verbs_device_field(std::string_view name, Scanner& value, Device& device) {
  if (name == "fw_ver") device.firmware = value.rest();
  if (name == "node_guid") device.guid = read_guid(value);
  if (name == "sys_image_guid") device.system_guid = read_guid(value);
  if (name == "phys_port_cnt") device.port_count = value.port_number();
}

void read_verbs_port_field(std::string_view name, Scanner& value, Port& port) {
  if (name == "state") {
    port.state = parse_port_state(value.rest());
    value.require(port.state != PortState::kUnknown || value.skip("invalid state"));
  } else if (name == "sm_lid") {
    port.manager_lid = value.number();
  } else if (name == "port_lid") {
    port.lid = value.number();
  } else if (name == "link_layer") {
    port.link_layer = parse_link_layer(value.rest());
    value.require(port.link_layer != LinkLayer::kUnknown || value.skip_any({"Unknown", "Unspecified"}));
  } else if (name == "phys_state") {
    port.physical_state = physical_state_of_constant(value.until("("));
  } else if (name == "active_width" && value.at_digit()) {
    port.signalling.width = value.number();
  } else if (name == "active_speed") {
    const Signalling signalling{port.signalling.width, read_speed(value)};
    port.signalling = {};
    set_signalling(port, signalling);
  }
}

class DeviceList {
 public:
  explicit DeviceList(const Output& output) : output_(output) {}

  Result<Fabric> read() {
    for (const Line& line : output_.lines) {
      if (const auto taken = take(line); !taken) return fail(taken.error());
      previous_ = line;
    }
    if (const auto closed = close_device(); !closed) return fail(closed.error());
    return std::move(fabric_);
  }

 private:
  Result<> take(const Line& line) {
    Scanner value(without_remark(line.text));
    if (!contains(value.rest(), ":")) return {};
    const std::string_view name = value.until(":");
    Result<> closed;
    if (name == "hca_id") {
      closed = close_device();
      value.require(!value.rest().empty());
      fabric_.devices.emplace_back().name = value.word();
    } else if (fabric_.devices.empty()) {
      return output_.cut_short(line, "it begins in the middle of an adapter");
    } else if (name == "port") {
      closed = close_port();
      port_ = &port_of(device(), value.port_number());
    } else if ((name == "state" && port_ == nullptr) ||
               ((name == "state" || name == "node_guid") && fields_.contains(name)) ||
               (name == "node_guid" && port_ != nullptr)) {
      return output_.cut_short(line, "a heading is missing before this line");
    } else if (port_ != nullptr) {
      read_verbs_port_field(name, value, *port_);
    } else {
      read_verbs_device_field(name, value, device());
    }
    fields_.insert(name);
    return value.ok() ? closed : output_.damaged(line);
  }

  Device& device() { return fabric_.devices.back(); }

  Result<> close_port() {
    const std::set<std::string_view> fields = std::exchange(fields_, {});
    const Port* port = std::exchange(port_, nullptr);
    if (port == nullptr) return {};
    for (const std::string_view needed : {"state", "link_layer"}) {
      if (fields.contains(needed)) continue;
      return output_.cut_short(previous_,
                               fmt::format("port {} of {} has no \"{}\"", port->number, device().name, needed));
    }
    return {};
  }

  Result<> close_device() {
    if (auto closed = close_port(); !closed || fabric_.devices.empty()) return closed;
    if (device().ports.empty())
      return output_.cut_short(previous_, fmt::format("it ends before the ports of {}", device().name));
    // `ibv_devinfo -i` lists one port, so this need not be a cut.
    if (device().ports.size() < device().port_count) {
      fabric_.gaps.push_back(fmt::format("{}: the ibv_devinfo output has {} of the {} ports of {}.",
                                         output_.place(previous_), device().ports.size(), device().port_count,
                                         printable(device().name)));
    }
    return {};
  }

  const Output& output_;
  Fabric fabric_;
  Port* port_ = nullptr;
  std::set<std::string_view> fields_;  // The names of the fields since the last heading.
  Line previous_;
};

}  // namespace

constexpr Format kIbvDevinfo{"ibv_devinfo", starts_ibv_devinfo, continues_ibv_devinfo,
                             [](const Output& output) { return DeviceList(output).read(); }, true};

}  // namespace sc::topo::readers
