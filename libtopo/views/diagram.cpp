// Builds the boxes and wires, and marks those that a finding names.
#include "libtopo/views/diagram.hpp"

#include <algorithm>
#include <numeric>

#include <fmt/core.h>

#include "libtopo/layout.hpp"
#include "libtopo/names.hpp"
#include "libtopo/views/labels.hpp"
#include "libtopo/views/text.hpp"

namespace sc::topo {
namespace {

// A switch is a leaf only if enough of its links lead to hosts, since a spine may have a management host or
// two.
constexpr std::size_t kMaxLinksPerHostOfALeaf = 8;

// Returns "leaf1" for the description "MF0;leaf1:MQM9701/U1".
std::string switch_name(const Device& device) {
  const std::string label = label_of(device);
  return label.starts_with("MF0;") ? label.substr(4, label.find(':') - 4) : label;
}

class Builder {
 public:
  Builder(const Fabric& fabric, const Report& report) : fabric_(fabric), devices_(index_devices(fabric)) {
    for (std::size_t index = 0; index < report.findings.size(); ++index) {
      for (const auto& port : report.findings[index].ports) port_marks_[port].insert(index);
      for (const auto& interface : report.findings[index].interfaces) interface_marks_[interface].insert(index);
    }
    for (const auto& device : fabric.devices) ++label_uses_[label_of(device)];
    diagram_.findings = report.findings;
    diagram_.title = summary_of(fabric);
  }

  Diagram build() {
    for (const auto& link : fabric_.links) add_link(link);
    for (const auto& segment : actual_wiring(fabric_)) add_segment(segment);
    for (const auto& device : fabric_.devices) add_loose_ports(device);
    for (const auto& host : fabric_.hosts) {
      if (!host.name.empty()) host_box(host.name);
    }
    for (const auto& manager : fabric_.managers) {
      if (const auto found = devices_.find(manager.guid); found != devices_.end())
        diagram_.boxes[device_box(*found->second)].notes.push_back(manager.state + " subnet manager");
    }
    // The marks that no wire has taken belong to a box.
    for (const auto& [port, marks] : port_marks_) {
      if (devices_.contains(port.device))
        diagram_.boxes[end_box(port)].marks.insert(marks.begin(), marks.end());
    }
    for (const auto& [interface, marks] : interface_marks_)
      diagram_.boxes[host_box(interface.host)].marks.insert(marks.begin(), marks.end());
    return std::move(diagram_);
  }

 private:
  std::size_t add_box(Box box) {
    diagram_.boxes.push_back(std::move(box));
    return diagram_.boxes.size() - 1;
  }

  std::size_t host_box(const std::string& name) {
    if (!host_boxes_.contains(name))
      host_boxes_[name] = add_box({.names = {name.empty() ? "unnamed host" : name}});
    return host_boxes_[name];
  }

  std::size_t device_box(const Device& device) {
    if (!device_boxes_.contains(&device)) device_boxes_[&device] = choose_box(device);
    return device_boxes_[&device];
  }

  // Returns the box of the device's host where that is known, and otherwise adds a box for the device.
  std::size_t choose_box(const Device& device) {
    // Names repeat, and then only the GUID tells two boxes apart.
    const bool is_unique = label_uses_[label_of(device)] == 1;
    Box box{.is_switch = device.kind != Device::Kind::kAdapter};
    const std::string name = box.is_switch ? switch_name(device) : host_of(device);
    if (!box.is_switch && (!device.name.empty() || (is_unique && !name.empty()))) return host_box(name);
    if (name.empty()) {
      box.nameless = 1;
    } else {
      box.names = {name};
    }
    if (name.empty() || !is_unique) box.notes = {to_text(device.guid)};
    return add_box(std::move(box));
  }

  const Device& device_at(const LinkEnd& end) {
    if (const auto found = devices_.find(end.device); found != devices_.end()) return *found->second;
    const Device& added = unlisted_.emplace(end.device, Device{.guid = end.device}).first->second;
    devices_[end.device] = &added;
    return added;
  }

  std::size_t end_box(const LinkEnd& end) { return device_box(device_at(end)); }

  // Returns a name such as "mlx5_0:1", "HCA-2:1" or "port 17".
  static std::string port_name(const Device& device, unsigned number) {
    std::string name = device.name;
    const auto blank = device.description.find(' ');
    if (name.empty() && device.kind == Device::Kind::kAdapter && !host_of(device).empty() &&
        blank != std::string::npos)
      name = device.description.substr(blank + 1);
    return name.empty() ? fmt::format("port {}", number) : fmt::format("{}:{}", name, number);
  }

  template <typename Place>
  static void take_marks(std::map<Place, Marks>& marks, const Place& place, Marks& taker) {
    auto taken = marks.extract(place);
    if (taken) taker.merge(taken.mapped());
  }

  void add_link(const Link& link) {
    linked_.insert({link.a, link.b});
    for (const auto& [inner, outer] : {std::pair(link.a, link.b), std::pair(link.b, link.a)}) {
      if (!is_aggregation_node(device_at(inner))) continue;
      const std::size_t its_switch = end_box(outer);
      device_boxes_[&device_at(inner)] = its_switch;
      return;
    }
    Wire wire{.from = end_box(link.a),
              .to = end_box(link.b),
              .from_port = port_name(device_at(link.a), link.a.port),
              .to_port = port_name(device_at(link.b), link.b.port),
              .rate = to_text(link.signalling)};
    take_marks(port_marks_, link.a, wire.marks);
    take_marks(port_marks_, link.b, wire.marks);
    diagram_.wires.push_back(std::move(wire));
  }

  void add_segment(const Segment& segment) {
    const std::string subnets = join(segment.subnets, " ");
    const auto wire_to = [&](const Socket& socket) {
      Wire wire{.to = host_box(socket.host), .to_port = join(socket.interfaces, "+")};
      for (const auto& name : socket.interfaces)
        take_marks(interface_marks_, HostInterface{socket.host, name}, wire.marks);
      return wire;
    };
    for (const auto& socket : segment.sockets) {
      for (const auto& name : socket.interfaces) drawn_.insert({socket.host, name});
    }
    if (segment.sockets.size() == 1) {
      const Socket& socket = segment.sockets[0];
      diagram_.boxes[host_box(socket.host)].notes.push_back(join(socket.interfaces, "+") + ": no known peer");
    } else if (segment.sockets.size() == 2) {
      Wire near = wire_to(segment.sockets[0]);
      Wire& wire = diagram_.wires.emplace_back(wire_to(segment.sockets[1]));
      wire.from = near.to;
      wire.from_port = near.to_port;
      wire.subnets = subnets;
      wire.marks.merge(near.marks);
    } else {
      const std::size_t hub =
          add_box({.is_switch = true, .names = {"Ethernet switch"}, .notes = segment.subnets});
      for (const auto& socket : segment.sockets) diagram_.wires.emplace_back(wire_to(socket)).from = hub;
    }
  }

  void add_loose_ports(const Device& device) {
    // The wiring leaves an Ethernet interface out only if it is drawn under its host's name.
    const auto is_elsewhere = [&](const Port& port) {
      return port.link_layer != LinkLayer::kInfiniBand && !port.netdev.empty() &&
             !drawn_.contains({device.host, port.netdev});
    };
    if (std::ranges::any_of(device.ports, is_elsewhere)) return;
    Words& notes = diagram_.boxes[device_box(device)].notes;
    if (device.kind != Device::Kind::kAdapter) return;
    for (const auto& port : device.ports) {
      if (linked_.contains({device.guid, port.number}) || drawn_.contains({device.host, port.netdev})) continue;
      const std::string rate = port.state == PortState::kDown ? "" : rate_label(port.rate_gbps, {});
      notes.emplace_back(
          trim(fmt::format("{} {} {}", port_name(device, port.number), to_text(port.state), rate)));
    }
  }

  const Fabric& fabric_;
  DevicesByGuid devices_;
  std::map<Guid, Device> unlisted_;  // The devices that are known only as the end of a link.
  std::unordered_map<std::string, unsigned> label_uses_;
  std::map<LinkEnd, Marks> port_marks_;
  std::map<HostInterface, Marks> interface_marks_;
  std::map<std::string, std::size_t> host_boxes_;
  std::unordered_map<const Device*, std::size_t> device_boxes_;
  std::set<LinkEnd> linked_;
  std::set<HostInterface> drawn_;
  Diagram diagram_;
};

void assign_tiers(Diagram& diagram) {
  auto& boxes = diagram.boxes;
  std::vector<std::vector<std::size_t>> neighbours(boxes.size());
  for (const auto& wire : diagram.wires) {
    neighbours[wire.from].push_back(wire.to);
    neighbours[wire.to].push_back(wire.from);
  }
  std::vector<std::size_t> reached;
  for (std::size_t box = 0; box < boxes.size(); ++box) {
    const auto hosts = static_cast<std::size_t>(
        std::ranges::count_if(neighbours[box], [&](auto other) { return !boxes[other].is_switch; }));
    if (!boxes[box].is_switch || hosts * kMaxLinksPerHostOfALeaf < neighbours[box].size()) continue;
    boxes[box].tier = 1;
    reached.push_back(box);
  }
  for (std::size_t next = 0; next < reached.size(); ++next) {
    for (const auto other : neighbours[reached[next]]) {
      if (!boxes[other].is_switch || boxes[other].tier != 0) continue;
      boxes[other].tier = boxes[reached[next]].tier + 1;
      reached.push_back(other);
    }
  }
  for (auto& box : boxes) {
    if (box.is_switch) box.tier = std::max(box.tier, 1U);
  }
}

// Sorts the boxes by tier and name, so that the picture does not depend on where a discovery started.
void put_in_order(Diagram& diagram) {
  std::vector<std::size_t> order(diagram.boxes.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, [&](std::size_t left, std::size_t right) {
    const Box& a = diagram.boxes[left];
    const Box& b = diagram.boxes[right];
    if (a.tier != b.tier) return a.tier > b.tier;
    return a.names.empty() || b.names.empty() ? a.nameless < b.nameless
                                              : in_natural_order(a.names[0], b.names[0]);
  });
  std::vector<std::size_t> place(order.size());
  std::vector<Box> boxes;
  for (const auto old : order) {
    place[old] = boxes.size();
    boxes.push_back(std::move(diagram.boxes[old]));
  }
  replace_boxes(diagram, std::move(boxes), place);
  std::ranges::stable_sort(diagram.wires, {}, [](const Wire& wire) { return std::pair(wire.from, wire.to); });
}

}  // namespace

void replace_boxes(Diagram& diagram, std::vector<Box> boxes, const std::vector<std::size_t>& places) {
  diagram.boxes = std::move(boxes);
  for (auto& wire : diagram.wires) {
    wire.from = places[wire.from];
    wire.to = places[wire.to];
    if (wire.from <= wire.to) continue;
    std::swap(wire.from, wire.to);
    std::swap(wire.from_port, wire.to_port);
  }
}

Diagram make_diagram(const Fabric& fabric, const Report& report) {
  Diagram diagram = Builder(fabric, report).build();
  assign_tiers(diagram);
  put_in_order(diagram);
  return diagram;
}

}  // namespace sc::topo
