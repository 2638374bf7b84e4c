// Finds out whether the node is fit for new work. At intervals it writes to the state folder, and runs the
// site's health_command.
#pragma once

#include "libbase/config/config.hpp"
#include "libcomm/loop/command_runner.hpp"
#include "libcomm/loop/worker.hpp"
#include "libcomm/proto/node.pb.h"

namespace sc {

class HealthCheck {
 public:
  // Calls `on_change` after the command's first run, and whenever the node turns ill or well.
  HealthCheck(EventLoop& loop, CommandRunner& commands, const Config& config, const NodeConfig& node,
              Path state_folder, Callback on_change);

  // Adds the latest verdict, and the host's load and memory. The heartbeat must have its attempts already.
  void describe(pb::Heartbeat& heartbeat);

 private:
  void set_idle(bool is_idle);
  void read_vitals();
  void run_command();
  void probe_folder();
  void set_folder_trouble(std::string trouble);

  CommandRunner& commands_;
  Command command_;
  Duration interval_;
  Callback on_change_;
  Timer timer_;
  bool unchecked_;       // The command's first run has not finished.
  std::string failure_;  // How the command last failed. It is empty if the command passed.
  Path folder_;
  Worker disk_;
  Timer probe_timer_;
  TimePoint probed_at_;
  bool is_probing_ = false;
  bool is_idle_ = false;
  std::optional<pb::Vitals> vitals_;
  TimePoint vitals_due_;
  std::string folder_trouble_;
};

}  // namespace sc
