#include "score/client/tasks.hpp"

#include <ranges>

namespace sc {

Result<JobWithTasks> get_with_tasks(Session& session, JobId id) {
  std::map<std::uint64_t, pb::JobView> tasks;
  pb::Request request = job_request(id);
  request.mutable_get_job()->set_with_tasks(true);
  // A busy array may never stand still, so this reads only as far as the array had come at first.
  std::optional<pb::JobView> first;
  while (true) {
    const auto page = session.call(request);
    if (!page) return fail(page.error());
    if (page->outcome() != pb::Reply::OK) return fail(Error{page->message()});
    for (const pb::JobView& task : page->tasks()) tasks[task.id()] = task;
    if (!first) first = page->job();
    if (!first->has_array() || page->tasks_through() >= first->revision()) {
      const auto views = std::views::values(tasks);
      return JobWithTasks{*first, {views.begin(), views.end()}};
    }
    request.mutable_get_job()->set_seen_revision(page->tasks_through());
  }
}

Error describe_array_refusal(JobId array) {
  return {fmt::format("job {0} is an array; name one of its tasks, as `score list {0}` shows them", array)};
}

}  // namespace sc
