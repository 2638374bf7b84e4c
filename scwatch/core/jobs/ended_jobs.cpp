#include "scwatch/core/jobs/ended_jobs.hpp"

#include <algorithm>

#include "libcomm/proto/copy_states.hpp"

namespace sc {
namespace {

constexpr std::size_t kEndedJobsShown = 100;

bool is_unfetched(const pb::JobRecord& ended) { return awaits_fetch(ended.view().copies()); }

}  // namespace

void EndedJobs::add(pb::JobRecord record) {
  const JobId id{record.view().id()};
  const pb::JobRecord& kept = records_[id] = std::move(record);
  if (!is_task(id)) return in_order_[kJobs].push_back(&kept);
  in_order_[kept.view().state() == pb::FAILED ? kFailedTasks : kOtherTasks].push_back(&kept);
  tasks_[{whole_job(id), kept.view().revision()}] = &kept.view();
}

void EndedJobs::forget_oldest(const std::function<bool(JobId)>& is_needed) {
  for (const Kind kind : {kJobs, kFailedTasks, kOtherTasks}) {
    auto& order = in_order_.at(kind);
    const auto limit = static_cast<std::ptrdiff_t>(kind == kJobs ? kKeptJobs : kKeptTasks);
    for (auto old = order.begin(); order.end() - old > limit;) {
      // Nothing but its record leads to a job's results.
      if (is_unfetched(**old) || is_needed(JobId{(*old)->view().id()})) {
        ++old;
      } else {
        forget((*old)->view());
        old = order.erase(old);
      }
    }
  }
}

void EndedJobs::forget(const pb::JobView& view) {
  const JobId id{view.id()};
  journal_.mark_job(id);
  if (is_task(id)) tasks_.erase({whole_job(id), view.revision()});
  records_.erase(id);
}

std::size_t EndedJobs::count_unfetched() const {
  const auto waits = [](const pb::JobRecord* job) { return is_unfetched(*job); };
  return static_cast<std::size_t>(std::ranges::count_if(in_order_[kJobs], waits));
}

const pb::JobRecord* EndedJobs::find(JobId id) const {
  const auto found = records_.find(id);
  return found == records_.end() ? nullptr : &found->second;
}

const pb::JobRecord* EndedJobs::find_submitted_by(std::uint64_t request) const {
  const auto found = std::ranges::find(in_order_[kJobs], request, &pb::JobRecord::submit_request);
  return found == in_order_[kJobs].end() ? nullptr : *found;
}

pb::JobRecord* EndedJobs::edit(JobId id) {
  if (!records_.contains(id)) return nullptr;
  summaries_.erase(id);
  journal_.mark_job(id);
  return &records_.at(id);
}

std::vector<const pb::JobView*> EndedJobs::tasks_after(JobId array, std::uint64_t revision,
                                                       std::size_t most) const {
  std::vector<const pb::JobView*> found;
  for (auto task = tasks_.upper_bound({array, revision});
       task != tasks_.end() && task->first.first == array && found.size() < most; ++task)
    found.push_back(task->second);
  return found;
}

std::vector<ShownJob> EndedJobs::show(bool shows_all) {
  std::vector<ShownJob> shown;
  std::map<JobId, std::shared_ptr<const pb::JobView>> summaries;
  for (const pb::JobRecord* ended : std::views::reverse(in_order_[kJobs])) {
    if (!shows_all && summaries.size() >= kEndedJobsShown && !is_unfetched(*ended)) continue;
    const JobId id{ended->view().id()};
    const auto known = summaries_.find(id);
    summaries[id] = known == summaries_.end() ? summarize(ended->view()) : known->second;
    shown.push_back({summaries[id]});
  }
  summaries_ = std::move(summaries);
  return shown;
}

}  // namespace sc
