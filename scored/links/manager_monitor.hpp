// Adds each InfiniBand port's subnet manager to the link monitor's reports. The query for it can block, so it
// runs in the helper program scfabric.
#pragma once

#include "libcomm/loop/command_runner.hpp"
#include "scored/core/ports/manager_poll.hpp"

namespace sc {

class ManagerMonitor {
 public:
  using OnPorts = std::function<void(const std::vector<pb::Port>&)>;

  // `on_ports` is called for each report of the link monitor, and whenever a port's subnet manager changes.
  ManagerMonitor(EventLoop& loop, CommandRunner& commands, OnPorts on_ports);

  void on_ports(const std::vector<pb::Port>& ports);

 private:
  void ask_due_ports();
  void on_reply(const std::string& port, const CommandOutcome& outcome);

  CommandRunner& commands_;
  OnPorts on_ports_;
  std::string helper_;
  ManagerPoll poll_;
  Timer timer_;
};

}  // namespace sc
