#include "scwatch/core/recovery/unconfirmed.hpp"

#include <algorithm>

namespace sc {
namespace {

// A clone has even the same host name, and shows itself only by running beside the first.
bool is_on_same_host(const Node& node, const pb::PlanRow& row) {
  return !node.boot_id().empty() && node.record().host_name() == row.host_name() && !node.is_held_by_twin();
}

// Rule 21: a new boot id proves a reboot only if its kernel's part is new, and the host's name is not. The rest
// of the id changes when the state folder is wiped, and a second host may have claimed the node's name.
bool has_rebooted(const Node& node, const pb::PlanRow& row) {
  const bool is_same_host = is_on_same_host(node, row);
  const bool is_same_kernel = kernel_of(node.boot_id()) == kernel_of(row.boot_id());
  return is_same_host && !is_same_kernel;
}

bool has_lost_its_folder(const Node& node, const pb::PlanRow& row) {
  return is_on_same_host(node, row) && kernel_of(node.boot_id()) == kernel_of(row.boot_id());
}

}  // namespace

void UnconfirmedRows::check() {
  awaited_.clear();
  for (const JobId id : jobs_.queue().restarts()) {
    Job& job = jobs_.at(id);
    const auto& stored = job.record().unconfirmed_rows();
    for (const int row : std::vector(stored.begin(), stored.end())) {
      const Node& node = job.node_in(row);
      if (node.is_declared_dead()) {
        job.confirm_gone(row, "its owner says that it is off");
      } else if (has_rebooted(node, job.attempt().plan(row))) {
        job.confirm_gone(row, "it has rebooted");
      } else {
        awaited_.emplace(node.index(), std::pair(job.id(), row));
      }
    }
  }
}

void UnconfirmedRows::take(const Node& node, const pb::Heartbeat& heartbeat) {
  const auto [first, last] = awaited_.equal_range(node.index());
  for (auto entry = first; entry != last; ++entry) {
    Job* job = jobs_.find(entry->second.first);
    const int row = entry->second.second;
    if (job == nullptr || std::ranges::count(job->record().unconfirmed_rows(), row) == 0) continue;
    const bool still_runs = std::ranges::any_of(heartbeat.attempts(), [&](const pb::AttemptReport& report) {
      return report.attempt_id() == job->attempt().id() && report.phase() != pb::AttemptReport::ENDED;
    });
    if (still_runs) continue;
    const pb::PlanRow& planned = job->attempt().plan(row);
    if (node.boot_id() == planned.boot_id()) {
      if (leases_.has_applied(heartbeat, job->record().stop().version())) job->confirm_gone(row, "it says so");
      continue;
    }
    // Rule 22: a scored with a new state folder cannot find the old keeper. But it holds the old scored's port,
    // so that one had ended by then, and a keeper kills its ranks once it has been alone for its orphan limit.
    const Duration since_new_folder(heartbeat.stamp() - node.record().back_since());
    const Duration limit = Duration(job->record().orphan_limit()) + context_.timeout();
    if (has_lost_its_folder(node, planned) && since_new_folder >= limit)
      job->confirm_gone(row, "its state folder is new, and a keeper has had time to notice");
  }
}

std::vector<std::pair<Job*, int>> rows_on_former_host(Jobs& jobs, std::string_view name) {
  std::vector<std::pair<Job*, int>> found;
  for (Job& job : jobs.active()) {
    for (const int row : job.record().unconfirmed_rows()) {
      const Node& node = job.node_in(row);
      const bool has_new_holder = node.health().is_up() && node.boot_id() != job.attempt().plan(row).boot_id();
      if (node.name() == name && (has_new_holder || !node.is_configured())) found.emplace_back(&job, row);
    }
  }
  return found;
}

}  // namespace sc
