// Runs notify_command with the alerts that are due. It lives on the watcher's thread, and never waits.
#pragma once

#include "libcomm/loop/command_runner.hpp"
#include "scbcast/alerts/alerts.hpp"
#include "scbcast/state/counters.hpp"

namespace sc {

class Notifier {
 public:
  // With no notify_command, it does nothing.
  Notifier(EventLoop& loop, const Config& config, AlertTally& tally);

  void on_news(const NewsList& news);
  // Delivers what waits without regard to the rate limit, and then calls `done`.
  void finish(Callback done);
  // Before the process exits or replaces itself.
  void abandon();

 private:
  void advance();
  void run(const AlertBatch& batch);
  void on_run_ended(std::size_t events, const Result<>& result);

  Command command_;
  AlertTally& tally_;
  Alerts alerts_;
  CommandRunner runner_;
  Timer timer_;
  Callback on_finished_;
};

}  // namespace sc
