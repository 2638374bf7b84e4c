// The part of Job that concerns its time in the queue.
#include <algorithm>
#include <cassert>
#include <ranges>

#include <fmt/ranges.h>

#include "libbase/text/hostlist.hpp"
#include "libcomm/proto/arrays.hpp"
#include "scwatch/core/jobs/job.hpp"

namespace sc {

pb::JobView first_view(JobId id, const pb::JobSpec& spec, std::int64_t submitted_unix_ms) {
  const std::string name =
      spec.name().empty() ? Path(options_of(spec, input_role(spec)).argv(0)).filename().native() : spec.name();
  pb::JobView view;
  view.set_id(raw(id));
  view.set_name(name.substr(0, 200));
  view.set_user(spec.user().name());
  view.set_submitted_unix_ms(submitted_unix_ms);
  if (is_elastic(spec)) view.set_min_nodes(spec.nodes());
  view.set_max_nodes(spec.max_nodes());
  for (const pb::JobRole& role : spec.roles()) view.add_roles(role.name());
  if (spec.has_folders()) *view.mutable_copies()->mutable_folders() = spec.folders();
  view.set_priority(spec.priority());
  view.set_preemptible(spec.preemptible());
  view.set_share(spec.share());
  view.set_has_terminals(spec.has_terminal());
  view.set_takes_input(spec.detached() && takes_input(spec));
  if (is_task(id)) return view;
  *view.mutable_after() = spec.after();
  if (spec.has_array()) *view.mutable_array()->mutable_spec() = spec.array();
  return view;
}

std::string name_jobs(const std::vector<JobId>& ids) {
  constexpr std::size_t kMaxNamed = 4;
  if (ids.size() == 1) return fmt::format("job {}", ids.front());
  if (ids.size() > kMaxNamed)
    return fmt::format("jobs {} and others", fmt::join(ids.begin(), ids.begin() + kMaxNamed - 1, ", "));
  return fmt::format("jobs {} and {}", fmt::join(ids.begin(), ids.end() - 1, ", "), ids.back());
}

Demand Job::demand_of(JobId id, const pb::JobSpec& spec) {
  if (has_roles(spec) || spec.has_array()) return Demand{raw(id)};
  const std::tuple asked(spec.skip_link_check(), spec.ranks(), spec.nodes(), spec.max_nodes(),
                         spec.ranks_per_node(), spec.gpus_per_rank(), cores_per_rank(spec), has_devices(spec),
                         spec.priority(), spec.preemptible(), spec.share(), spec.time_limit(),
                         spec.stop_grace(), spec.min_free_memory());
  return Demand{std::hash<std::string>()(fmt::format("{} {}", asked, fmt::join(spec.node_list(), ",")))};
}

bool Job::set_wait_reason(const std::string& why, bool is_for_nodes) {
  assert(!is_placed());
  const std::string reason =
      has_run() ? fmt::format("{}. It stopped because {}", why, record_.stop().text()) : why;
  if (reason == record_.view().reason() && is_for_nodes == record_.view().waits_for_nodes()) return false;
  edit().mutable_view()->set_waits_for_nodes(is_for_nodes);
  set_state(pb::QUEUED, reason);
  return true;
}

bool Job::has_claim() const {
  // A preemptible job waits its turn by its priority, unless it has been promised some of its nodes.
  return has_run() && !has_lost_claim_ && starts_wanted() > 0 &&
         (!spec_.preemptible() || !record_.stop().kept_nodes().empty());
}

std::uint32_t Job::starts_wanted() const {
  if (!is_array()) return array_ != nullptr && array_->record().has_paused_by() ? 0 : 1;
  if (record_.has_paused_by()) return 0;
  const pb::ArrayView& tasks = record_.view().array();
  const std::uint32_t limit = tasks.spec().limit();
  return limit == 0 ? tasks_to_begin(tasks) : std::min(tasks_to_begin(tasks), limit - tasks.active());
}

std::string Job::unconfirmed_nodes() const {
  Words names;
  for (const int row : record_.unconfirmed_rows()) names.push_back(node_in(row).name());
  return fold_hostlist(names);
}

std::string Job::describe_unconfirmed() const {
  if (record_.unconfirmed_rows().empty()) return {};
  const int row = record_.unconfirmed_rows(0);
  const Node& node = node_in(row);
  const std::string nodes = printable(unconfirmed_nodes(), 200);
  std::string awaited = fmt::format("{} is back", nodes);
  if (node.health().is_up()) {
    awaited = node.boot_id() == attempt().plan(row).boot_id()
                  ? "they are reported gone"
                  : "they are known to be gone, which the new scored there cannot tell";
  }
  return fmt::format(
      "its last ranks had no lease and may still run on {0}, so it waits until {1}; if the host that ran them "
      "is off, say so with `score drain {0} --dead`",
      nodes, awaited);
}

void Job::confirm_gone(int row, const std::string& proof) {
  unfit_for_.reset();
  auto& rows = *edit().mutable_unconfirmed_rows();
  rows.erase(std::ranges::remove(rows, row).begin(), rows.end());
  context_.log(Level::kInfo, node_in(row).name(),
               fmt::format("job {}: attempt {} is gone from {}, because {}", id(), attempt().number(),
                           node_in(row).name(), proof));
}

}  // namespace sc
