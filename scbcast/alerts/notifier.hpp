// Runs notify_command with the alerts that are due, on the thread that talks to the watcher. It never waits.
#pragma once

#include "libcomm/loop/command_runner.hpp"
#include "scbcast/alerts/alerts.hpp"
#include "scbcast/state/counters.hpp"

namespace sc {

class Notifier {
 public:
  // Makes a notifier, which does nothing if the config has no notify_command.
  Notifier(EventLoop& loop, CommandRunner& runner, const Config& config, AlertCounters& counters);

  // Adds this scbcast's offer to send the alerts, if it has a command.
  void add_offer(pb::Request::GetStatus& request) const;
  void on_duty(const pb::AlertDuty& duty);
  void on_updates(const Updates& updates);
  // Delivers the waiting alerts without regard to the rate limit, and then calls `done`.
  void finish(Callback done);
  // Kills a running command, and logs what is lost. Call it before the process exits or replaces itself.
  void abandon();

 private:
  void advance();
  void run(const AlertBatch& batch);
  void on_run_ended(std::size_t events, const Result<>& result);

  Command command_;
  AlertCounters& counters_;
  Alerts alerts_;
  CommandRunner& runner_;
  Timer timer_;
  Callback on_finished_;
  bool is_on_duty_ = false;
};

}  // namespace sc
