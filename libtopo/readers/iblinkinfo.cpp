// Reads `iblinkinfo`. It names a link's far end by LID and description, and neither need be unique: without
// a subnet manager every LID is 0. So a line is paired with the one that describes the same link backwards.
#include <algorithm>
#include <tuple>

#include "libtopo/readers/format.hpp"
#include "libtopo/readers/iblinkinfo_line.hpp"
#include "libtopo/readers/scanner.hpp"
#include "libtopo/stand_in.hpp"

namespace sc::topo::readers {
namespace {

bool is_heading(std::string_view line) {
  return begins_with_any(line, {"CA:", "Switch: 0x", "Switch 0x", "Router:"});
}

bool starts_iblinkinfo(std::string_view line) {
  Scanner scan(line);
  return is_heading(line) || (scan.at_digit() && contains(line, "==("));
}

// The start of a port's line.
bool continues_iblinkinfo(std::string_view line) {
  Scanner scan(line);
  scan.number();
  scan.number();
  return line.starts_with("0x") || (scan.ok() && scan.skip("["));
}

struct Row {
  Line line;
  LinkInfoLine info;
  Guid device{};
};

using EndName = std::tuple<unsigned, unsigned, std::string_view>;
EndName name_of(const LinkInfoEnd& end) { return {end.lid, end.port, end.description}; }

class LinkList {
 public:
  explicit LinkList(const Output& output) : output_(output) {}

  Result<Fabric> read() {
    if (const auto listed = read_rows(); !listed) return fail(listed.error());
    find_switches();
    for (const Row& row : rows_) add_port(row);
    for (const Row& row : rows_) {
      if (row.info.far) add_link(row, *row.info.far);
    }
    const auto loose = subnet_.loose_ends();
    Fabric fabric = std::move(subnet_).finish();
    if (!loose.empty()) fabric.gaps.push_back(output_.partial(loose.front().line, loose.size()));
    for (auto& [kind, gap] : doubts_) fabric.gaps.push_back(std::move(gap));
    return fabric;
  }

 private:
  Result<> read_rows() {
    std::optional<Device> heading;
    std::string_view description;
    for (const Line& line : output_.lines) {
      if (is_heading(line.text)) {
        Scanner scan(line.text);
        heading = read_heading(scan);
        description = scan.until_last(":");
        if (!scan.ok()) return output_.damaged(line);
        if (&line == &output_.lines.back()) return output_.cut_short(line, "this node has no ports");
        continue;
      }
      auto info = parse_link_info(line.text);
      if (!info) return output_.damaged(line);
      Guid guid = info->near.port_guid;
      if (!info->stands_alone) {
        if (!heading || (guid == Guid{}) != (heading->kind == Device::Kind::kSwitch)) {
          return output_.cut_short(line, "the heading of this port's node is missing");
        }
        if (heading->guid == Guid{}) heading->guid = guid;
        guid = heading->guid;
        subnet_.device(guid).kind = heading->kind;
        info->near.description = description;
      }
      rows_.push_back({line, *info, guid});
    }
    return {};
  }

  static Device read_heading(Scanner& scan) {
    Device device;
    if (scan.skip_any({"Switch:", "Switch"})) {
      device.kind = Device::Kind::kSwitch;
      device.guid = scan.guid();
    } else if (scan.until(":") == "Router") {
      device.kind = Device::Kind::kRouter;
    }
    return device;
  }

  // Line mode does not say what a node is, but only a switch's ports share a GUID.
  void find_switches() {
    std::unordered_map<Guid, unsigned> first_ports;
    const auto note = [&](const LinkInfoEnd& end) {
      const bool is_shared = first_ports.try_emplace(end.port_guid, end.port).first->second != end.port;
      if (is_shared || looks_like_switch(end)) subnet_.device(end.port_guid).kind = Device::Kind::kSwitch;
    };
    for (const Row& row : rows_) {
      if (!row.info.stands_alone) continue;
      note(row.info.near);
      if (row.info.far) note(*row.info.far);
    }
  }

  static bool looks_like_switch(const LinkInfoEnd& end) {
    return end.port > 4 || end.description.starts_with("MF0;");
  }

  void add_port(const Row& row) {
    const LinkInfoEnd& near = row.info.near;
    subnet_.device(row.device).description = near.description;
    const Guid port_guid = near.port_guid == Guid{} ? row.device : near.port_guid;
    Port& port = subnet_.address({row.device, near.port}, port_guid, near.lid);
    port.state = row.info.state;
    port.physical_state = row.info.physical_state;
    set_signalling(port, row.info.signalling);
    if (near.lid != 0) by_lid_.try_emplace({near.lid, near.description}, row.device);
    if (row.info.far) by_link_[{name_of(near), name_of(*row.info.far)}].add(row.device);
  }

  void add_link(const Row& row, const LinkInfoEnd& far) {
    const LinkEnd end{far.port_guid != Guid{} ? far.port_guid : find_far_device(row, far), far.port};
    if (is_stand_in(end.device) || far.port_guid != Guid{}) {
      Device& device = subnet_.device(end.device);
      device.description = far.description;
      if (looks_like_switch(far)) device.kind = Device::Kind::kSwitch;
      subnet_.address(end, far.port_guid, far.lid);
    }
    subnet_.connect({{row.device, row.info.near.port}, end, row.info.signalling, row.info.could_be}, row.line);
  }

  Guid find_far_device(const Row& row, const LinkInfoEnd& far) {
    const auto forwards = by_link_.find({name_of(row.info.near), name_of(far)});
    const auto backwards = by_link_.find({name_of(far), name_of(row.info.near)});
    if (backwards != by_link_.end()) {
      const std::vector<Guid>& candidates = backwards->second.devices;
      if (forwards == backwards && candidates.size() == 2)
        return candidates[candidates[0] == row.device ? 1 : 0];
      if (candidates.size() == 1) return candidates.front();
      doubt(row,
            "several nodes have the same LID and description, so some links are a guess; `iblinkinfo -l` is "
            "exact");
      return candidates[forwards->second.places.at(row.device) % candidates.size()];
    }
    if (const auto known = by_lid_.find({far.lid, far.description}); known != by_lid_.end())
      return known->second;
    doubt(row, "some far ends are not listed with a GUID, and have a stand-in that begins with 0xffffff");
    return stand_in_guid(far.lid != 0 ? far.description : row.line.text, far.lid);
  }

  void doubt(const Row& row, std::string_view what) {
    if (!doubts_.contains(what)) doubts_[what] = fmt::format("{}: {}.", output_.place(row.line), what);
  }

  // The devices that have a line with the same two ends.
  struct Namesakes {
    std::vector<Guid> devices;
    std::map<Guid, std::size_t> places;

    void add(Guid device) {
      if (places.try_emplace(device, devices.size()).second) devices.push_back(device);
    }
  };

  const Output& output_;
  std::vector<Row> rows_;
  Subnet subnet_;
  std::map<std::pair<EndName, EndName>, Namesakes> by_link_;
  std::map<std::pair<unsigned, std::string_view>, Guid> by_lid_;
  std::map<std::string_view, std::string> doubts_;
};

}  // namespace

constexpr Format kIblinkinfo{"iblinkinfo", starts_iblinkinfo, continues_iblinkinfo,
                             [](const Output& output) { return LinkList(output).read(); }, false};

}  // namespace sc::topo::readers
