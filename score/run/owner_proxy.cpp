#include "score/run/owner_proxy.hpp"

#include <poll.h>

#include "libbase/exit_codes.hpp"
#include "libbase/os/process.hpp"
#include "libbase/os/process_tree.hpp"
#include "score/client/job_follower.hpp"

namespace sc {
namespace {

// This is far below the time that a restarted watcher waits for an owner.
constexpr Duration kParentCheckInterval = 2s;

// Waits until the parent process is suspended. Returns false if it ends first.
bool await_suspended_parent() {
  pollfd parent_pipe{STDIN_FILENO, POLLIN, 0};
  while (inspect_process(getppid()).value_or(ProcessInfo{}).state != 'T') {
    if (poll(&parent_pipe, 1, static_cast<int>(kParentCheckInterval / 1ms)) > 0) return false;
  }
  return true;
}

}  // namespace

Result<Fd> start_owner_proxy(const Path& config, JobId job) {
  auto parent_pipe = make_pipe();
  if (!parent_pipe) return fail(parent_pipe.error());
  const Words command{own_program(), "stand-in", std::to_string(raw(job)), config};
  return spawn(command, {parent_pipe->read_end.get(), -1, -1}).map([&](pid_t /*child*/) {
    return std::move(parent_pipe->write_end);
  });
}

int run_owner_proxy(const Path& config, JobId job) {
  if (!await_suspended_parent()) return 0;
  return with_session(config, [job](Session& session) {
    session.wait_for_watcher();
    bool is_orphan = false;
    FdWatch parent_pipe(session.loop(), Fd(STDIN_FILENO));
    parent_pipe.when_readable([&is_orphan] { is_orphan = true; });
    JobFollower follower(session, nullptr);
    follower.own(job);
    return session.run_until([&] { return is_orphan || follower.ended(); }) ? 0 : kExitFailure;
  });
}

}  // namespace sc
