#include "scwatch/core/schedule/wait_reasons.hpp"

#include <ranges>

#include "libbase/text/hostlist.hpp"
#include "libcomm/proto/arrays.hpp"
#include "scwatch/core/schedule/turns.hpp"

namespace sc {
namespace {

std::string name_all(const std::set<JobId>& jobs) {
  return jobs.empty() ? "other jobs" : name_jobs({jobs.begin(), jobs.end()});
}

// Says why a sharing job cannot join those that hold its slots.
std::string describe_no_sharing(const Context& context, const Job& job, const std::vector<const Node*>& home,
                                bool do_all_share) {
  if (!do_all_share) return "; it takes turns only with jobs that have --share";
  const std::uint64_t least = min_free_memory_of(context.config, job.spec());
  Words short_of_memory;
  for (const Node* node : home) {
    if (node->is_short_of_memory(least)) short_of_memory.push_back(node->name());
  }
  if (short_of_memory.empty()) return fmt::format("; at most {} jobs take turns on a slot", kMaxSharers);
  return fmt::format("; to take turns, it needs {} of free memory on {}", format_size(least),
                     printable(fold_hostlist(short_of_memory), 200));
}

}  // namespace

std::string describe_wait_behind(const pb::JobSpec& spec, JobId ahead) {
  return fmt::format("it needs {}, and job {} is ahead of it in the queue", describe_need(spec), ahead);
}

std::string describe_slot_wait(const Context& context, const Capacity& capacity, const Forecast& forecast,
                               const Job& job) {
  const std::vector<const Node*> home = capacity.home_nodes(job.spec());
  std::vector<bool> is_home(capacity.nodes().size());
  for (const Node* node : home) is_home[node->index()] = true;
  std::set<JobId> holders;
  bool do_all_share = true;
  for (const Hold& hold : std::views::reverse(forecast.holds())) {
    if (hold.job == nullptr || hold.job == &job || !is_home[hold.node]) continue;
    if (hold.kind >= Hold::Kind::kClaimed) return describe_wait_behind(job.spec(), whole_job(hold.job->id()));
    holders.insert(whole_job(hold.job->id()));
    do_all_share = do_all_share && hold.job->spec().share();
  }
  return fmt::format("it needs {}, and {} {} them{}", describe_need(job.spec()), name_all(holders),
                     holders.size() == 1 ? "holds" : "hold",
                     job.spec().share() ? describe_no_sharing(context, job, home, do_all_share) : "");
}

std::string describe_leavers(const Capacity& capacity, const Forecast& forecast, const Layout& layout) {
  std::set<std::size_t> nodes;
  for (const Place& place : layout) nodes.insert(capacity.nodes().at(place.node).index());
  std::set<JobId> leaving;
  for (const Hold& hold : forecast.holds()) {
    if (hold.kind == Hold::Kind::kLeaving && nodes.contains(hold.node))
      leaving.insert(whole_job(hold.job->id()));
  }
  return fmt::format("it starts when {} {} stopped", name_all(leaving), leaving.size() == 1 ? "has" : "have");
}

std::string describe_idle_array(const Job& job) {
  if (const Job* paused = job.paused_as())
    return fmt::format("{} has paused it; `score resume {}` ends that", paused->record().paused_by(),
                       paused->id());
  const pb::ArrayView& tasks = job.record().view().array();
  if (tasks_to_begin(tasks) == 0) return "it has no more tasks to begin";
  return fmt::format("it runs at most {} at a time", count_of(tasks.spec().limit(), "task"));
}

}  // namespace sc
