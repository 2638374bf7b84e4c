// At a user's last logout, logind deletes all their shared memory and semaphores (RemoveIPC), though a job may
// still use them. It spares system accounts, users who have a session, and users who linger.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

namespace sc {

class Linger {
 public:
  // Has logind make the user linger, unless something else spares them. It does not wait for the answer.
  void secure(uid_t uid);
  // Returns a warning for the job's output if the child was ours, and logind refused.
  std::optional<std::string> on_child_exit(pid_t pid, int wait_status);

 private:
  pid_t pid_ = 0;
  std::string user_;
};

}  // namespace sc
