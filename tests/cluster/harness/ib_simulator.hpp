// An InfiniBand subnet that ibsim simulates in the test's own network namespace. It has n1, n2 and n3 on one
// switch.
#pragma once

#include "tests/cluster/harness/process.hpp"

namespace sc::test {

// The simulator needs a Workspace. From any host, `on-ib NODE COMMAND...` runs a command with that node's
// adapter.
class IbSimulator {
 public:
  static bool is_installed();

  IbSimulator();

  static Outcome run_on(const std::string& node, std::string_view command_line);
  // Starts OpenSM on a node, and returns once it is in `state`, which is "MASTER" or "STANDBY".
  static Process start_opensm(const std::string& node, std::string_view state, int priority = 1);
  // Types a line at ibsim's console.
  void tell(const std::string& line) const;

 private:
  Pipe console_;
  Process simulator_;
};

}  // namespace sc::test
