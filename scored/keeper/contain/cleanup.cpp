#include "scored/keeper/contain/cleanup.hpp"

#include "libbase/os/process.hpp"
#include "libbase/text/signals.hpp"
#include "scored/attempt/container_handover.hpp"

namespace sc {
namespace {

// The containers are dead already, so a restart should not wait long for a dockerd that hangs.
constexpr Duration kRemovalLimit = 10s;

}  // namespace

Cleanup::Cleanup(const pb::Launch& launch, const RankLauncher& launcher, const Containment& containment,
                 Words environment, bool has_containers)
    : launch_(launch), launcher_(launcher), containment_(containment), environment_(std::move(environment)) {
  const Duration limit(launch.kill_timeout());
  if (has_containers) {
    chores_.push_back({"the removal of its stopped containers",
                       {sibling_program(kDockerProgram), "remove"},
                       std::min(limit, kRemovalLimit)});
  }
  if (!launch.spec().cleanup().empty())
    chores_.push_back({"its --cleanup command", {"/bin/sh", "-c", launch.spec().cleanup()}, limit, true});
}

void Cleanup::step(TimePoint now) {
  if (now >= deadline_) end_chore("was killed after " + format_duration(chores_.front().limit));
  if (done()) return;
  // Ranks are killed without a thaw, and a freeze of scored's may have come later still.
  containment_.thaw();
  while (!done() && deadline_ == kNever) {
    deadline_ = now + chores_.front().limit;
    const auto started = aide_.start(launcher_, chores_.front().argv, environment_);
    if (!started) end_chore("could not start: " + started.error().message);
  }
}

std::optional<std::string> Cleanup::on_child_exit(pid_t pid, int wait_status) {
  if (pid != aide_.pid()) return {};
  const std::string how = aide_.on_exit(wait_status);
  const std::string bare = how.empty() || !chores_.front().is_users ? how : describe_exit(wait_status);
  end_chore(bare);
  if (bare == how) return {};
  return fmt::format("the --cleanup command on {} {}", launch_.node(), how);
}

void Cleanup::end_chore(const std::string& how) {
  if (!how.empty()) {
    failures_.push_back(
        fmt::format("job {} on {}: {} {}", launch_.job_id(), launch_.node(), chores_.front().name, how));
  }
  containment_.kill_all();
  aide_ = {};
  chores_.pop_front();
  deadline_ = kNever;
}

}  // namespace sc
