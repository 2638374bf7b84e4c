#include "score/run/stand_in.hpp"

#include <poll.h>

#include "libbase/os/process.hpp"
#include "libbase/os/process_tree.hpp"
#include "score/client/job_follower.hpp"
#include "score/client/report.hpp"

namespace sc {
namespace {

// Far below the time that a restarted watcher waits for an owner.
constexpr Duration kLookInterval = 2s;

// Returns false if the parent ends first.
bool await_suspended_parent() {
  pollfd lifeline{STDIN_FILENO, POLLIN, 0};
  while (inspect_process(getppid()).value_or(ProcessInfo{}).state != 'T') {
    if (poll(&lifeline, 1, static_cast<int>(kLookInterval / 1ms)) > 0) return false;
  }
  return true;
}

}  // namespace

Result<Fd> start_stand_in(const Path& config, JobId job) {
  auto lifeline = make_pipe();
  if (!lifeline) return fail(lifeline.error());
  const Words command{own_program(), "stand-in", std::to_string(raw(job)), config};
  return spawn(command, {lifeline->read_end.get(), -1, -1}).map([&](pid_t /*child*/) {
    return std::move(lifeline->write_end);
  });
}

int run_stand_in(const Path& config, JobId job) {
  if (!await_suspended_parent()) return 0;
  return with_session(config, [job](Session& session) {
    session.wait_for_watcher();
    bool is_orphan = false;
    FdWatch lifeline(session.loop(), Fd(STDIN_FILENO));
    lifeline.when_readable([&is_orphan] { is_orphan = true; });
    JobFollower follower(session, nullptr);
    follower.own(job);
    return session.run_until([&] { return is_orphan || follower.ended(); }) ? 0 : kExitFailure;
  });
}

}  // namespace sc
