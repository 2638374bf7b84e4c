// score wait
#include "score/client/job_follower.hpp"
#include "score/client/report.hpp"
#include "score/commands/commands.hpp"
#include "score/run/collector.hpp"

namespace sc {

int wait_for_job(const Path& config, JobId job) {
  return with_session(config, [&](Session& session) {
    const auto first = session.call(job_request(job));

    if (const int code = check_reply(first, kExitRuntime); code != 0) return code;
    JobFollower follower(session, nullptr);
    follower.join(*first);
    const auto waited = session.run_until([&] { return follower.ended(); });
    if (!waited)
      session.console().note(fmt::format("lost track of job {}: {}", raw(job), waited.error().message));
    const int code = waited ? follower.conclude() : kExitRuntime;
    session.flush(kLastWordsLimit);
    const auto collected = waited ? await_collector(follower.job()) : Result<>();
    if (!collected) print_note(collected.error().message);
    return code == 0 && !collected ? kExitRuntime : code;
  });
}

}  // namespace sc
