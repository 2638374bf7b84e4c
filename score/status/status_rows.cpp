#include "score/status/status_rows.hpp"

#include <algorithm>
#include <map>

#include "libbase/ids.hpp"
#include "libbase/text/hostlist.hpp"
#include "libcomm/proto/state_names.hpp"

namespace sc {
namespace {

constexpr std::size_t kMaxNameBytes = 40;

// Returns a key that sorts nodes by how much attention they need.
std::pair<int, std::ptrdiff_t> place_of(const pb::NodeView& node) {
  if (node.state() == pb::ABSENT) return {2, 0};
  if (node.state() != pb::UP) return {0, std::ranges::find(kNodeStates, node.state()) - kNodeStates.begin()};
  if (node.has_drained()) return {3, 0};
  return {reason_words(node).empty() ? 4 : 1, 0};
}

// Shortens "n3 was lost (CAUSE)" to the cause, so that nodes that were lost alike can be listed in one row.
std::string without_name(const pb::NodeView& node) {
  const std::string opening = node.name() + " was lost (";
  const std::string& reason = node.reason();
  if (!reason.starts_with(opening) || !reason.ends_with(')')) return reason;
  return reason.substr(opening.size(), reason.size() - opening.size() - 1);
}

bool is_held_up(const pb::JobView& job) {
  return job.state() == pb::PAUSED || job.state() == pb::STOPPING ||
         (job.state() == pb::QUEUED && !job.attempts().empty());
}

std::pair<int, std::int64_t> place_of(const pb::JobView& job) {
  if (has_ended(job.state())) return {3, -job.ended_unix_ms()};
  if (is_held_up(job)) return {0, 0};
  if (job.state() == pb::RUNNING) return {1, 0};
  return {2, -job.priority()};
}

std::string or_dash(std::string_view text) { return text.empty() ? "-" : printable(text, kMaxNameBytes); }

}  // namespace

Lines watcher_lines(const pb::Status& status) {
  const auto& watchers = status.watchers().all();
  Lines lines;
  if (watchers.size() > 1) {
    Words states;
    for (const auto& one : watchers) states.push_back(fmt::format("{} ({})", one.name(), name_of(one.state())));
    const bool any_lost = std::ranges::count(watchers, pb::WatcherView::LOST, &pb::WatcherView::state) > 0;
    lines.push_back(
        {"Watchers: " + printable(join(states, ", ")), any_lost ? TextStyle::kError : TextStyle::kPlain});
  }
  for (const auto& one : watchers) {
    if (one.trouble().empty()) continue;
    lines.push_back(
        {printable(fmt::format("The watcher on {}: {}", one.name(), one.trouble())), TextStyle::kWarning});
  }
  if (!status.watchers().warning().empty())
    lines.push_back({printable(status.watchers().warning()), TextStyle::kError});
  if (!status.store_trouble().empty())
    lines.push_back(
        {"The watcher cannot write its store: " + printable(status.store_trouble()), TextStyle::kError});
  return lines;
}

std::string state_words(const pb::NodeView& node) {
  return name_of(node.state()) + (node.has_drained() ? ",drained" : "") + (node.spare() ? ",spare" : "");
}

std::string reason_words(const pb::NodeView& node) {
  Words reasons;
  if (!node.reason().empty()) {
    reasons.push_back(without_name(node));
  } else if (node.cause() != pb::NO_LOSS) {
    reasons.push_back(name_of(node.cause()));
  }
  if (!node.drained().empty()) reasons.push_back("drained: " + node.drained());
  for (const auto& port : node.ports()) {
    if (node.state() != pb::UP || !port.needed() || port.stable()) continue;
    reasons.push_back(
        fmt::format("{} is {}", port.name(), port.state() == "active" ? "not yet quiet" : port.state()));
  }
  return printable(join(reasons, "; "));
}

TextStyle style_of(const pb::NodeView& node) {
  if (node.state() == pb::LOST || node.state() == pb::QUARANTINED) return TextStyle::kError;
  const bool is_well = node.state() == pb::UP && !node.has_drained() && reason_words(node).empty();
  return is_well ? TextStyle::kPlain : TextStyle::kWarning;
}

NodeViews nodes_by_urgency(const pb::Status& status) {
  std::multimap<std::pair<int, std::ptrdiff_t>, const pb::NodeView*> places;
  for (const auto& node : status.nodes()) places.emplace(place_of(node), &node);
  NodeViews nodes;
  for (const auto& entry : places) nodes.push_back(entry.second);
  return nodes;
}

std::vector<NodeViews> group_nodes(const NodeViews& nodes, Words (*key)(const pb::NodeView&)) {
  std::vector<NodeViews> groups;
  std::map<Words, std::size_t> numbers;
  for (const pb::NodeView* node : nodes) {
    const auto [entry, is_new] = numbers.try_emplace(key(*node), groups.size());
    if (is_new) groups.emplace_back();
    groups[entry->second].push_back(node);
  }
  return groups;
}

std::string folded_names(const NodeViews& nodes) {
  Words names;
  for (const pb::NodeView* node : nodes) names.push_back(printable(node->name()));
  return fold_hostlist(names);
}

TableRow job_row(const pb::JobView& job) {
  TableRow row{{to_string(JobId{job.id()}), or_dash(job.name()), or_dash(job.user()), name_of(job.state()),
                or_dash(fold_hostlist(nodes_of(job))), std::to_string(job.restarts()),
                job.has_exit_code() ? std::to_string(job.exit_code()) : "-", printable(job.reason())}};
  if (is_held_up(job)) row.style = TextStyle::kWarning;
  if (job.state() == pb::FAILED) row.style = TextStyle::kError;
  return row;
}

JobViews jobs_by_urgency(const pb::Status& status) {
  JobViews jobs;
  for (const auto& job : status.jobs()) jobs.push_back(&job);
  std::ranges::stable_sort(jobs, {}, [](const pb::JobView* job) { return place_of(*job); });
  return jobs;
}

Table job_table(const pb::Status& status, std::size_t max_ended) {
  Table table{{{"JOB", "NAME", "USER", "STATE", "NODES", "RESTARTS", "EXIT", "REASON"}, TextStyle::kHeading}};
  for (std::size_t ended = 0; const pb::JobView* job : jobs_by_urgency(status)) {
    if (has_ended(job->state())) ++ended;
    if (ended > max_ended) break;
    table.push_back(job_row(*job));
  }
  return table;
}

}  // namespace sc
