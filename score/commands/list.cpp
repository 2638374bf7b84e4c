// Implements `score list`, which prints the jobs, or an array's tasks.
#include "libcomm/proto/status_json.hpp"
#include "score/client/report.hpp"
#include "score/client/tasks.hpp"
#include "score/commands/commands.hpp"
#include "score/status/job_list.hpp"

namespace sc {
namespace {

constexpr std::size_t kUsualEndedJobs = 10;

int print_jobs(JobViews jobs, const JobFilter& filter, const ListOptions& options, const Lines& heading = {}) {
  std::erase_if(jobs, [&](const pb::JobView* job) { return !filter.matches(*job); });
  if (options.json) return print_result(jobs_json(jobs) + "\n");
  const bool shows_all = options.all || options.job || !filter.is_empty();
  Lines lines = heading;
  if (!jobs.empty()) append(lines, job_list_lines(jobs, shows_all ? SIZE_MAX : kUsualEndedJobs));
  if (lines.empty()) lines.push_back({filter.is_empty() ? "No jobs." : "No job matches."});
  return print_result(to_text(lines, wants_colour()));
}

int list_all(Session& session, const JobFilter& filter, const ListOptions& options) {
  pb::Request request = status_request();
  request.mutable_get_status()->set_all_ended(true);
  const auto reply = session.call(request);
  if (const int code = check_reply(reply, kExitFailure); code != 0) return code;
  return print_jobs(jobs_by_urgency(reply->status()), filter, options);
}

int list_one(Session& session, JobId id, const JobFilter& filter, const ListOptions& options) {
  const auto found = get_with_tasks(session, id);
  if (!found) return report(found.error(), kExitFailure);
  if (!found->job.has_array()) return print_jobs({&found->job}, filter, options);
  JobViews tasks;
  for (const pb::JobView& task : found->tasks) tasks.push_back(&task);
  return print_jobs(tasks, filter, options, {{fmt::format("job {}: {}", id, printable(found->job.reason()))}});
}

}  // namespace

int list_jobs(const Path& config, const ListOptions& options) {
  JobFilter filter{.user = options.user, .name = options.name};
  if (options.states) {
    const auto states = parse_job_states(*options.states);
    if (!states)
      return report({fmt::format(R"(--state "{}" {})", printable(*options.states), states.error().message)},
                    kExitUsage);
    filter.states = *states;
  }
  const auto id = options.job ? read_job_id(*options.job) : JobId{};
  if (!id) return report(id.error(), kExitUsage);
  return with_session(config, [&](Session& session) {
    if (options.mine) filter.user = session.user();
    return options.job ? list_one(session, *id, filter, options) : list_all(session, filter, options);
  });
}

}  // namespace sc
