#include "scored/keeper/contain/cleanup.hpp"

#include "libbase/ids.hpp"
#include "libbase/os/process.hpp"
#include "libbase/text/signals.hpp"
#include "scored/attempt/container_handover.hpp"

namespace sc {
namespace {

// The containers are dead already, so a restart should not wait long for a dockerd that hangs.
constexpr Duration kRemovalLimit = 10s;

}  // namespace

Cleanup::Cleanup(const pb::Launch& launch, const RankLauncher& launcher, const Containment& containment,
                 std::optional<Words> docker_environment, std::vector<Command> commands)
    : launch_(launch), launcher_(launcher), containment_(containment) {
  const Duration limit(launch.kill_timeout());
  if (docker_environment) {
    tasks_.push_back({"the removal of its stopped containers",
                      {sibling_program(kDockerProgram), "remove"},
                      std::move(*docker_environment),
                      std::min(limit, kRemovalLimit)});
  }
  // scored gives all the commands together one limit.
  for (Command& command : commands) {
    tasks_.push_back({"its --cleanup command",
                      {"/bin/sh", "-c", command.text},
                      std::move(command.environment),
                      limit / std::ssize(commands),
                      true});
  }
}

void Cleanup::step(TimePoint now) {
  if (now >= deadline_) end_task("was killed after " + format_duration(tasks_.front().limit));
  if (done()) return;
  // The attempt may be frozen: ranks are killed without a thaw, and scored may have frozen it even later.
  containment_.thaw();
  while (!done() && deadline_ == kNever) {
    deadline_ = now + tasks_.front().limit;
    const auto started = helper_.start(launcher_, tasks_.front().argv, tasks_.front().environment);
    if (!started) end_task("could not start: " + started.error().message);
  }
}

std::optional<std::string> Cleanup::on_child_exit(pid_t pid, int wait_status) {
  if (pid != helper_.pid()) return {};
  const std::string how = helper_.on_exit(wait_status);
  const std::string bare = how.empty() || !tasks_.front().output_is_private ? how : describe_exit(wait_status);
  end_task(bare);
  if (bare == how) return {};
  return fmt::format("the --cleanup command on {} {}", launch_.node(), how);
}

void Cleanup::end_task(const std::string& how) {
  if (!how.empty()) {
    failures_.push_back(
        fmt::format("job {} on {}: {} {}", JobId{launch_.job_id()}, launch_.node(), tasks_.front().name, how));
  }
  containment_.kill_all();
  helper_ = {};
  tasks_.pop_front();
  deadline_ = kNever;
}

}  // namespace sc
