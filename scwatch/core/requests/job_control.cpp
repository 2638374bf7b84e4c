#include "scwatch/core/requests/job_control.hpp"

#include "libbase/text/signals.hpp"
#include "libcomm/proto/arrays.hpp"
#include "libcomm/proto/state_names.hpp"
#include "scwatch/core/requests/job_views.hpp"
#include "scwatch/core/requests/replies.hpp"

namespace sc {
namespace {

using Verb = pb::Request::ControlJob;

pb::Reply signal_job(Context& context, Jobs& jobs, Job& job, const pb::Request& request) {
  const int number = request.control_job().signal();
  if (!is_signal(number)) return bad_request(fmt::format("the signal {} does not exist", number));
  std::vector<Job*> targets = job.is_array() ? jobs.tasks_of(job) : std::vector{&job};
  std::erase_if(targets, [](const Job* target) { return !target->is_placed(); });
  if (targets.empty()) return failed(fmt::format("job {} is queued, and has no ranks to signal", job.id()));
  bool is_new = false;
  for (Job* target : targets) is_new = target->add_signal(request.id(), number) || is_new;
  if (is_new) {
    context.log(Level::kInfo, {},
                fmt::format("job {}: sending {} to its ranks, as {} asked", job.id(), signal_name(number),
                            who(request)));
  }
  return done(fmt::format("sent {} to job {}{}", signal_name(number), job.id(),
                          targets.front()->state() == pb::PAUSED ? "; its ranks get it when it resumes" : ""));
}

pb::Reply pause_job(Job& job, const pb::Request& request) {
  if (!job.is_array() && job.state() != pb::RUNNING && job.state() != pb::PAUSED)
    return failed(
        fmt::format("job {} is {}; only a running job can be paused", job.id(), name_of(job.state())));
  job.request_pause(who(request));
  return done(fmt::format("job {} is paused", job.id()));
}

pb::Reply resume_job(Jobs& jobs, Job& job) {
  if (job.paused_as() != &job && job.state() == pb::PAUSED)
    return failed(fmt::format("job {} cannot resume yet: {}", job.id(), job.record().view().reason()));
  job.withdraw_pause();
  for (Job* task : job.is_array() ? jobs.tasks_of(job) : std::vector<Job*>()) task->withdraw_pause();
  return done(fmt::format("job {} may run", job.id()));
}

// The job has ended, or is a task that has not begun.
pb::Reply control_inactive(Jobs& jobs, const pb::JobView& view, Verb::Verb verb) {
  const JobId id{view.id()};
  const bool cancels = verb == Verb::CANCEL || verb == Verb::KILL;
  if (has_ended(view.state())) {
    return make_reply(cancels ? pb::Reply::OK : pb::Reply::FAILED,
                      fmt::format("job {} has already ended ({})", id, name_of(view.state())));
  }
  if (!cancels) return failed(fmt::format("job {} has not begun, and has no ranks", id));
  Job& array = jobs.at(whole_job(id));
  jobs.skip_task(array, position_of(array.spec().array(), task_index(id)).value());
  return done(fmt::format("job {} is cancelled", id));
}

}  // namespace

pb::Reply control_job(Context& context, Jobs& jobs, const pb::Request& request) {
  const JobId id{request.control_job().job()};
  const Verb::Verb verb = request.control_job().verb();
  const std::optional<pb::JobView> view = view_of(context, jobs, id);
  if (!view) return failed(describe_missing_job(context, jobs, id));
  if (verb == Verb::NOTE_FETCHED || verb == Verb::DISCARD) {
    if (!has_ended(view->state())) return failed(fmt::format("job {} has not ended, and needs its copies", id));
    jobs.note_fetched(id, verb == Verb::DISCARD);
    return done("");
  }
  Job* job = jobs.find(id);
  if (job == nullptr) return control_inactive(jobs, *view, verb);
  if (verb == Verb::CANCEL || verb == Verb::KILL) {
    jobs.cancel(*job, who(request) + " cancelled it", verb == Verb::KILL);
    return done(fmt::format("job {} is being cancelled", id));
  }
  if (verb == Verb::SIGNAL) return signal_job(context, jobs, *job, request);
  if (verb == Verb::PAUSE) return pause_job(*job, request);
  if (verb == Verb::RESUME) return resume_job(jobs, *job);
  return bad_request("the watcher does not know this action; upgrade scwatch");
}

}  // namespace sc
