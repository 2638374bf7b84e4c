// Reads `iblinkinfo`. It names a link's far end by LID and description, and neither need be unique: without
// a subnet manager every LID is 0. So a line is paired with the one that describes the same link backwards.
#include <tuple>

#include "libtopo/merge.hpp"
#include "libtopo/names.hpp"
#include "libtopo/readers/scanner.hpp"
#include "libtopo/readers/subnet_builder.hpp"

namespace sc::topo::readers {
namespace {

struct LinkInfoEnd {
  Guid port_guid{};  // The far end has one only in line mode.
  std::string_view description;
  unsigned lid = 0;
  unsigned port = 0;
};

// One port's line, which stands under the heading of its node, or alone in line mode (-l).
struct LinkInfoLine {
  LinkInfoEnd near;
  std::optional<LinkInfoEnd> far;
  bool stands_alone = false;  // Whether the line names its own node, as in line mode.
  PortState state = PortState::kUnknown;
  std::string_view physical_state;
  Signalling signalling;
  Signalling could_be;
};

// Reads a text such as "22 3[ ]".
void read_lid_and_port(Scanner& scan, LinkInfoEnd& end) {
  end.lid = scan.number();
  end.port = scan.port_number();
  scan.expect("[");
  scan.until("]");
}

// Picks the width and the speed out of "4X 10.0 Gbps (FDR10)" or "Could be 12X Could be 25.78125 Gbps".
Signalling signalling_in(std::string_view text) {
  Signalling found;
  for (Scanner scan(text); !scan.rest().empty();) {
    const std::string_view word = scan.word();
    if (word.ends_with('X')) found.width = parse_number<unsigned>(word.substr(0, word.size() - 1)).value_or(0);
    if (!scan.skip("Gbps")) continue;
    found.speed = speed_of_lane(parse_number<double>(word).value_or(0)).value_or(Speed::kUnknown);
  }
  if (contains(text, "FDR10")) found.speed = Speed::kFdr10;
  return found;
}

// Reads a text such as "4X 10.0 Gbps Active/ LinkUp)", and skips any settings that follow it.
void read_status(Scanner& scan, LinkInfoLine& line) {
  const std::string_view status = scan.until("/");
  line.state = parse_port_state(status);
  if (line.state != PortState::kDown) line.signalling = signalling_in(status);
  line.physical_state = scan.until(")");
  scan.until("==>");
}

void read_far_end(Scanner& scan, LinkInfoLine& line) {
  if (scan.skip("\"Port not available\"")) return;
  if (!scan.at_digit()) return scan.expect("[ ] \" \" (");
  LinkInfoEnd& far = line.far.emplace();
  if (scan.rest().starts_with("0x")) far.port_guid = scan.guid();
  read_lid_and_port(scan, far);
  scan.expect("\"");
  far.description = scan.until_last("\"");
  scan.expect("(");
  const Signalling better = signalling_in(scan.until_last(")"));
  if (better != Signalling{}) line.could_be = filled_from(better, line.signalling);
}

// Returns nothing if the line is damaged. The result points into `text`.
std::optional<LinkInfoLine> parse_link_info(std::string_view text) {
  Scanner whole(text);
  Scanner near(whole.until("==("));
  LinkInfoLine line;
  if (near.rest().starts_with("0x")) line.near.port_guid = near.guid();
  line.stands_alone = near.skip("\"");
  if (line.stands_alone) line.near.description = near.until_last("\"");
  read_lid_and_port(near, line.near);
  read_status(whole, line);
  read_far_end(whole, line);
  return near.ok() && whole.ok() ? std::optional(line) : std::nullopt;
}

bool is_heading(std::string_view line) {
  return begins_with_any(line, {"CA:", "Switch: 0x", "Switch 0x", "Router:"});
}

bool starts_iblinkinfo(std::string_view line) {
  Scanner scan(line);
  return is_heading(line) || (scan.at_digit() && contains(line, "==("));
}

// Recognizes a port's line that is cut short, so that it is reported as damaged.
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
    Fabric fabric = std::move(subnet_).finish(output_);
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
    if (is_placeholder(end.device) || far.port_guid != Guid{}) {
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
      return candidates[forwards->second.indexes.at(row.device) % candidates.size()];
    }
    if (const auto known = by_lid_.find({far.lid, far.description}); known != by_lid_.end())
      return known->second;
    doubt(row, "some far ends are not listed with a GUID, and have a stand-in that begins with 0xffffff");
    return placeholder_guid(far.lid != 0 ? far.description : row.line.text, far.lid);
  }

  // Notes an uncertainty as a gap, at the first line where it occurs.
  void doubt(const Row& row, std::string_view what) {
    if (!doubts_.contains(what)) doubts_[what] = fmt::format("{}: {}.", output_.place(row.line), what);
  }

  // The devices that have a line with the same two ends.
  struct Candidates {
    std::vector<Guid> devices;
    std::map<Guid, std::size_t> indexes;

    void add(Guid device) {
      if (indexes.contains(device)) return;
      indexes[device] = devices.size();
      devices.push_back(device);
    }
  };

  const Output& output_;
  std::vector<Row> rows_;
  SubnetBuilder subnet_;
  std::map<std::pair<EndName, EndName>, Candidates> by_link_;
  std::map<std::pair<unsigned, std::string_view>, Guid> by_lid_;
  std::map<std::string_view, std::string> doubts_;
};

}  // namespace

constexpr Format kIblinkinfo{"iblinkinfo", starts_iblinkinfo, continues_iblinkinfo,
                             [](const Output& output) { return LinkList(output).read(); }, false};

}  // namespace sc::topo::readers
