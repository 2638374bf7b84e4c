// score cancel, signal, pause and resume
#include "libbase/text/signals.hpp"
#include "score/client/job_follower.hpp"
#include "score/client/report.hpp"
#include "score/commands/commands.hpp"

namespace sc {
namespace {

using Control = pb::Request::ControlJob;

int control(const Path& config, JobId job, Control::Verb verb, int signal = 0) {
  return with_session(
      config, [&](Session& session) { return print_reply(session.call(control_request(job, verb, signal))); });
}

}  // namespace

int cancel_job(const Path& config, JobId job) { return control(config, job, Control::CANCEL); }
int pause_job(const Path& config, JobId job) { return control(config, job, Control::PAUSE); }
int resume_job(const Path& config, JobId job) { return control(config, job, Control::RESUME); }

int signal_job(const Path& config, JobId job, const std::string& signal) {
  const auto number = parse_signal(signal);
  if (!number) return report({fmt::format(R"("{}" {})", signal, number.error().message)}, kExitUsage);
  return control(config, job, Control::SIGNAL, *number);
}

}  // namespace sc
