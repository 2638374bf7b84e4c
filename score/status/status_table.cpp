#include "score/status/status_table.hpp"

#include <algorithm>

#include "libbase/text/table.hpp"
#include "libbase/text/units.hpp"
#include "libcomm/proto/copy_states.hpp"
#include "libcomm/proto/state_names.hpp"
#include "score/client/requests.hpp"
#include "score/status/devices.hpp"
#include "score/status/status_rows.hpp"

namespace sc {
namespace {

// With more paths than this, only those that are down are shown.
constexpr std::size_t kMaxPathsShown = 16;
// With more GPUs than this, only those that are throttled are shown.
constexpr std::size_t kMaxGpusShown = 16;
// More ended jobs than this would push the trouble off the screen.
constexpr std::size_t kMaxEndedJobs = 10;
constexpr std::size_t kNamesWidth = 32;

// Returns all cells of a node's row except its name.
Words describe(const pb::NodeView& node) {
  return {state_words(node), node.slots() == 0 ? "-" : fmt::format("{}/{}", node.slots_used(), node.slots()),
          reason_words(node)};
}

Table node_table(const NodeViews& nodes) {
  Table table{{{"NODES", "STATE", "SLOTS USED", "REASON"}, TextStyle::kHeading}};
  for (const NodeViews& group : group_nodes(nodes, describe)) {
    Words cells = describe(*group.front());
    // A long list goes on below its row, broken after commas.
    for (const auto& names : wrap(replace_all(folded_names(group), ",", ", "), kNamesWidth)) {
      cells.insert(cells.begin(), replace_all(names, " ", ""));
      table.push_back({cells, style_of(*group.front())});
      cells = Words(cells.size() - 1);
    }
  }
  return table;
}

TableRow path_row(const pb::NodeView& node, const pb::PathView& path) {
  const bool timed = path.up() && path.round_trip() > 0;
  return {{node.name(), printable(path.transport()), path.device().empty() ? "-" : printable(path.device()),
           printable(path.address()), path.up() ? "up" : "down",
           timed ? fmt::format("{:.2f} ms", static_cast<double>(path.round_trip()) / 1e6) : "-"},
          path.up() ? TextStyle::kPlain : TextStyle::kWarning};
}

Lines path_lines(const NodeViews& nodes) {
  std::size_t count = 0;
  for (const pb::NodeView* node : nodes) count += node->paths().size();
  const bool shows_all = count <= kMaxPathsShown;
  Table table{{{"NODE", "TRANSPORT", "DEVICE", "WATCHER AT", "STATE", "ROUND TRIP"}, TextStyle::kHeading}};
  for (const pb::NodeView* node : nodes) {
    for (const auto& path : node->paths()) {
      if (shows_all || (!path.up() && !is_away(*node))) table.push_back(path_row(*node, path));
    }
  }
  std::ranges::stable_partition(table, [](const TableRow& row) { return row.style != TextStyle::kPlain; });
  Lines lines = table.size() == 1 ? Lines() : to_lines(table);
  if (!shows_all) lines.push_back({fmt::format("`score status --json` lists all {} paths.", count)});
  if (!lines.empty()) lines.emplace_back();
  return lines;
}

Lines gpu_lines(const pb::Status& status) {
  Table table = gpu_table(status);
  const std::size_t count = table.size() - 1;
  if (count == 0) return {};
  if (count > kMaxGpusShown)
    std::erase_if(table, [](const TableRow& row) { return row.style == TextStyle::kPlain; });
  Lines lines = table.size() == 1 ? Lines() : to_lines(table);
  if (count > kMaxGpusShown) lines.push_back({fmt::format("`score top` lists all {} GPUs.", count)});
  lines.emplace_back();
  return lines;
}

Lines job_lines(const pb::Status& status) {
  if (status.jobs().empty()) return {{"No jobs."}};
  Lines lines = to_lines(job_table(status, kMaxEndedJobs));
  if (const std::size_t more = status.jobs().size() + 1 - lines.size(); more > 0)
    lines.push_back({fmt::format("`score list --all` lists {} that ended earlier.", count_of(more, "job"))});
  return lines;
}

TableRow folder_row(const pb::JobView& job, std::int64_t now_unix_ms) {
  const pb::Copies& copies = job.copies();
  Words remarks;
  if (!copies.trouble().empty()) remarks.push_back(printable(copies.trouble()));
  if (const auto percent = copy_percent(copies)) remarks.push_back(fmt::format("copying, {}% done", *percent));
  if (!copies.shared().empty())
    remarks.push_back("all nodes see " + printable(join(shared_paths(copies), ", "), 200));
  if (has_ended(job.state())) remarks.push_back(fmt::format("waits for `score fetch {}`", job.id()));
  const auto age = std::chrono::floor<std::chrono::seconds>(
      std::chrono::milliseconds(std::max<std::int64_t>(now_unix_ms - copies.last().unix_ms(), 0)));
  const Words kept(copies.folders().kept().begin(), copies.folders().kept().end());
  return {{std::to_string(job.id()), kept.empty() ? "-" : printable(join(kept, ", "), kNamesWidth),
           copies.has_last() ? std::to_string(copies.last().number()) : "-",
           copies.has_last() ? format_duration(age) : "-", join(remarks, "; ")},
          copies.trouble().empty() ? TextStyle::kPlain : TextStyle::kError};
}

Lines folder_lines(const pb::Status& status) {
  Table table{{{"JOB", "KEEPS", "SAFE GENERATION", "AGE", "NOTE"}, TextStyle::kHeading}};
  for (const pb::JobView& job : status.jobs()) {
    const pb::Copies& copies = job.copies();
    const bool is_at_work =
        !job.attempts().empty() && (!copies.folders().kept().empty() || copies.bytes_total() > 0);
    if (has_ended(job.state()) ? awaits_fetch(copies) : is_at_work)
      table.push_back(folder_row(job, status.unix_ms()));
  }
  if (table.size() == 1) return {};
  Lines lines(1);
  append(lines, to_lines(table));
  return lines;
}

}  // namespace

std::string status_tables(const pb::Status& status, bool colour) {
  Lines lines = watcher_lines(status);
  if (!lines.empty()) lines.emplace_back();
  const NodeViews nodes = nodes_by_urgency(status);
  append(lines, to_lines(node_table(nodes)));
  lines.emplace_back();
  append(lines, path_lines(nodes));
  append(lines, gpu_lines(status));
  append(lines, job_lines(status));
  if (const Table roles = role_table(status); roles.size() > 1) {
    lines.emplace_back();
    append(lines, to_lines(roles));
  }
  append(lines, folder_lines(status));
  return to_text(lines, colour);
}

}  // namespace sc
