#include "scored/keeper/launch/linger.hpp"

#include <sys/wait.h>

#include "libbase/os/account.hpp"
#include "libbase/os/process.hpp"

namespace sc {
namespace {

constexpr uid_t kFirstRegularUser = 1000;
constexpr uid_t kNobody = 65534;

bool is_there(const Path& path) { return access(path.c_str(), F_OK) == 0; }

// Returns whether the keeper is in one of the user's login sessions, as it is after `score up`. A session lasts
// as long as any process that was started in it.
bool is_in_session_of(uid_t uid) {
  const std::string groups = read_file("/proc/self/cgroup").value_or("");
  return groups.find(fmt::format("/user-{}.slice/", uid)) != std::string::npos;
}

}  // namespace

void Linger::secure(uid_t uid) {
  const bool logind_runs = is_there("/run/systemd/seats/seat0");
  // The hosts of a Slurm allocation are left as their admin set them up.
  const bool is_guest = !environment_value("SLURM_JOB_ID").empty();
  if (uid < kFirstRegularUser || uid == kNobody || !logind_runs || is_guest || is_in_session_of(uid)) return;
  user_ = user_name(uid);
  // A user id that has no name cannot log in, and so never logs out.
  if (user_ == std::to_string(uid) || is_there(Path("/var/lib/systemd/linger") / user_)) return;
  pid_ =
      spawn({"loginctl", "--no-ask-password", "enable-linger", std::to_string(uid)}, {-1, -1, -1}).value_or(0);
}

std::optional<std::string> Linger::on_child_exit(pid_t pid, int wait_status) {
  if (pid != pid_) return {};
  pid_ = 0;
  // If a signal killed loginctl, the job ended before it did.
  if (!WIFEXITED(wait_status) || WEXITSTATUS(wait_status) == 0) return {};
  return fmt::format(
      "warning: a logout on {0} can delete this job's shared memory, as logind would not let {1} linger; "
      "run `sudo loginctl enable-linger {1}` there",
      host_name(), printable(user_));
}

}  // namespace sc
