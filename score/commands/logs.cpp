// score logs
#include "score/client/job_follower.hpp"
#include "score/client/report.hpp"
#include "score/commands/commands.hpp"
#include "score/output/job_output.hpp"

namespace sc {
namespace {

int print_logs(Session& session, const pb::Reply& first, const ViewOptions& options) {
  Console& console = session.console();
  JobOutput output(session, {.label = options.label, .follow = options.follow, .as_owner = options.collects});
  JobFollower follower(session, [&](const pb::JobView& job) { output.update(job); });
  if (options.follow) {
    follower.join(first);
  } else {
    session.release_watcher();
    output.update(first.job());
  }
  const auto printed = session.run_until([&] {
    return console.failure() || ((follower.ended() || !options.follow) && output.finished() && console.idle());
  });
  if (const auto& failure = console.failure()) return report_write_failure(*failure);
  if (printed) return output.whole() && !console.lost_errors() ? 0 : kExitRuntime;
  session.flush(kLastWordsLimit);
  return report(printed.error(), kExitFailure);
}

}  // namespace

int show_logs(const Path& config, JobId job, const ViewOptions& options) {
  return with_session(config, [&](Session& session) {
    if (options.collects) session.wait_for_watcher();
    const auto first = session.call(job_request(job), options.collects ? kOutageLimit : kReplyLimit);
    if (const int code = check_reply(first, kExitFailure); code != 0) return code;
    return print_logs(session, *first, options);
  });
}

}  // namespace sc
