#include "score/top/panels.hpp"

#include <algorithm>
#include <ctime>
#include <map>
#include <ranges>

#include "libcomm/proto/state_names.hpp"

namespace sc {
namespace {

constexpr std::size_t kMaxNamesBytes = 16;

// The figures of one node, or the worst figures of several.
struct Figures {
  std::optional<float> load;
  std::optional<std::uint64_t> free_memory;
  std::int64_t delay = 0;
  std::uint64_t slots_used = 0, slots = 0;

  void add(const pb::NodeView& node) {
    slots_used += node.slots_used();
    slots += node.slots();
    delay = std::max(delay, node.heartbeat_delay());
    if (node.vitals().memory_total() == 0) return;
    load = std::max(load.value_or(0), node.vitals().load());
    free_memory = std::min(free_memory.value_or(UINT64_MAX), node.vitals().memory_available());
  }
};

std::string memory_words(std::uint64_t bytes) {
  const double gib = static_cast<double>(bytes) / (1024.0 * kMiB);
  return gib < 1 ? fmt::format("{}M", bytes / kMiB) : fmt::format("{:.1f}G", gib);
}

TableRow node_row(const NodeViews& group) {
  Figures all;
  for (const pb::NodeView* node : group) all.add(*node);
  const pb::NodeView& first = *group.front();
  const bool is_one = group.size() == 1;
  return {{is_one ? printable(first.name()) : printable(folded_names(group), kMaxNamesBytes),
           is_one ? state_words(first) : fmt::format("{} {}", group.size(), state_words(first)),
           all.slots == 0 ? "-" : fmt::format("{}/{}", all.slots_used, all.slots),
           all.load ? fmt::format("{:.2f}", *all.load) : "-",
           all.free_memory ? memory_words(*all.free_memory) : "-",
           all.delay > 0 ? fmt::format("{:.1f}ms", static_cast<double>(all.delay) / 1e6) : "-",
           reason_words(first)},
          style_of(first)};
}

// Returns a key by which the nodes that need the most attention sort first.
double sort_key(const pb::NodeView& node, NodeOrder order) {
  Figures own;
  own.add(node);
  switch (order) {
    case NodeOrder::kLoad: return -own.load.value_or(-1);
    case NodeOrder::kFreeMemory: return static_cast<double>(own.free_memory.value_or(UINT64_MAX));
    case NodeOrder::kDelay: return static_cast<double>(-own.delay);
    case NodeOrder::kTrouble: break;
  }
  return 0;
}

TableRow cable_row(const pb::NodeView& node, const pb::PortView& port) {
  TableRow row{{printable(node.name() + ":" + port.name()),
                port.far_end().empty() ? "-" : printable(port.far_end()),
                port.rate_mbps() == 0 || port.state() != "active"
                    ? "-"
                    : fmt::format("{:g} Gb/s", static_cast<double>(port.rate_mbps()) / 1000),
                printable(port.state())}};
  if (port.state() == "active" && !port.stable()) {
    row.cells.back() = "active, not yet quiet";
    row.style = TextStyle::kWarning;
  } else if (port.state() != "active" && port.state() != "unknown") {
    row.style = TextStyle::kError;
  }
  return row;
}

TextStyle style_of(const pb::Event& event) {
  const auto is_one_of = [&](std::initializer_list<std::string_view> types) {
    return std::ranges::count(types, event.type()) > 0;
  };
  if (is_one_of({"node.lost", "node.quarantined", "link.down", "job.partitioned", "watcher.lost"}))
    return TextStyle::kError;
  return is_one_of({"link.unstable", "node.unhealthy", "job.paused", "job.restarted"}) ? TextStyle::kWarning
                                                                                       : TextStyle::kPlain;
}

}  // namespace

Lines node_panel(const pb::Status& status, NodeOrder order) {
  NodeViews nodes = nodes_by_urgency(status);
  std::ranges::stable_sort(nodes, {}, [order](const pb::NodeView* node) { return sort_key(*node, order); });
  Table table{{{"NODE", "STATE", "SLOTS", "LOAD", "FREE", "DELAY", "REASON"}, TextStyle::kHeading}};
  for (const pb::NodeView* node : nodes) table.push_back(node_row({node}));
  return to_lines(table);
}

Lines folded_node_panel(const pb::Status& status) {
  const auto likeness = [](const pb::NodeView& node) { return Words{state_words(node), reason_words(node)}; };
  Table table{
      {{"NODES", "STATE", "SLOTS", "MAX LOAD", "MIN FREE", "MAX DELAY", "REASON"}, TextStyle::kHeading}};
  for (const NodeViews& group : group_nodes(nodes_by_urgency(status), likeness))
    table.push_back(node_row(group));
  return to_lines(table);
}

Lines cable_panel(const pb::Status& status, bool only_trouble) {
  Table table;
  std::map<std::string, std::size_t> listed;  // The row of each cable, by the end that was met first.
  for (const auto& node : status.nodes()) {
    for (const auto& port : node.ports()) {
      if (!port.needed() && port.far_end().empty()) continue;
      TableRow row = cable_row(node, port);
      if (const auto other_end = listed.find(port.far_end()); other_end == listed.end()) {
        listed.emplace(node.name() + ":" + port.name(), table.size());
        table.push_back(std::move(row));
      } else if (row.style > table[other_end->second].style) {
        table[other_end->second] = std::move(row);
      }
    }
  }
  if (only_trouble) std::erase_if(table, [](const TableRow& row) { return row.style == TextStyle::kPlain; });
  std::ranges::stable_sort(table, std::greater(), &TableRow::style);
  table.insert(table.begin(), TableRow{{"CABLE FROM", "TO", "RATE", "STATE"}, TextStyle::kHeading});
  return to_lines(table);
}

Lines job_panel(const pb::Status& status) { return to_lines(job_table(status, SIZE_MAX)); }

Lines event_panel(const std::deque<pb::Event>& events) {
  Lines lines{{"TIME      EVENT", TextStyle::kHeading}};
  for (const pb::Event& event : events | std::views::reverse)
    lines.push_back({time_of_day(event.unix_ms()) + "  " + printable(event.message()), style_of(event)});
  return lines;
}

std::string summary_of(const pb::Status& status) {
  const auto tally = [](const auto& items, const auto& states) {
    Words parts;
    for (const auto state : states) {
      const auto count = std::ranges::count_if(items, [&](const auto& item) { return item.state() == state; });
      if (count > 0) parts.push_back(fmt::format("{} {}", count, name_of(state)));
    }
    return parts.empty() ? "none active" : join(parts, ", ");
  };
  return fmt::format("Nodes: {}   Jobs: {}", tally(status.nodes(), kNodeStates),
                     tally(status.jobs(), std::array{pb::PAUSED, pb::STOPPING, pb::RUNNING, pb::QUEUED}));
}

std::string time_of_day(std::int64_t unix_ms) {
  const std::time_t seconds = unix_ms / 1000;
  std::tm local{};
  localtime_r(&seconds, &local);
  return fmt::format("{:02}:{:02}:{:02}", local.tm_hour, local.tm_min, local.tm_sec);
}

}  // namespace sc
