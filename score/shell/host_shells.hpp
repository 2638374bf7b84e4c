// Runs scripts on many hosts at once. Only logins are limited in number, so a slow script delays no other host.
#pragma once

#include <functional>

#include "score/shell/host_messages.hpp"
#include "score/shell/host_shell.hpp"

namespace sc {

class HostShells {
 public:
  // Prepares the calls. `on_start` gets the process id of each remote shell.
  explicit HostShells(std::vector<HostCall> calls, std::function<void(pid_t)> on_start = {});

  // Starts the next shells, and handles what happens within `wait`. A readable `also` ends the wait too.
  void step(Duration wait = 100ms, int also = -1);
  bool ended() const;
  // Steps until all shells have ended. If that takes long, it tells the user which hosts it waits for.
  void finish();
  // Returns the hosts whose scripts exited with 0, and adds the others to `failures`. All must have ended.
  Words succeeded(HostMessages& failures) const;
  // Returns the names of the hosts whose shells have not ended.
  Words running() const;

  std::vector<HostShell>& all() { return shells_; }

 private:
  std::vector<HostShell> shells_;
  std::function<void(pid_t)> on_start_;
};

}  // namespace sc
