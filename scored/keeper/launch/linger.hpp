// Protects a job's shared memory from logind. At a user's last logout, logind deletes all their shared memory
// and semaphores (RemoveIPC). It spares system accounts, users who have a session, and users who are set to
// linger.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

namespace sc {

class Linger {
 public:
  // Asks logind to let the user linger, unless the user is spared already. It does not wait for the answer.
  void secure(uid_t uid);
  // Returns a warning for the job's output if the child was that request, and logind refused it.
  std::optional<std::string> on_child_exit(pid_t pid, int wait_status);

 private:
  pid_t pid_ = 0;
  std::string user_;
};

}  // namespace sc
