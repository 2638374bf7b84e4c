#include "scwatch/core/requests/replies.hpp"

namespace sc {

pb::Reply make_reply(pb::Reply::Outcome outcome, std::string message) {
  pb::Reply reply;
  reply.set_outcome(outcome);
  reply.set_message(std::move(message));
  return reply;
}

std::string describe_missing_job(const Context& context, const Jobs& jobs, JobId id) {
  const JobId whole = whole_job(id);
  if (raw(whole) == 0 || raw(whole) > context.journal.decided().last_job())
    return fmt::format("there is no job {}; `score list` shows the jobs", whole);
  const pb::JobRecord* record = jobs.find_record(whole);
  if (record == nullptr)
    return fmt::format("job {} has ended, and only the last {} such jobs are remembered", whole,
                       EndedJobs::kKeptJobs);
  if (!record->view().has_array())
    return fmt::format("job {0} is no array, so it has no tasks; give just {0}", whole);
  return fmt::format("job {0} has no task {1}; `score list {0}` shows its tasks", whole, task_index(id));
}

std::string who(const pb::Request& request) {
  return request.who().empty() ? "a user" : printable(request.who(), 100);
}

}  // namespace sc
