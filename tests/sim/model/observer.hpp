// What the hosts of a virtual cluster tell whoever judges the run: the simulator's referee, or a scripted test.
#pragma once

#include "scwatch/core/watcher.hpp"

namespace sc::sim {

// The true state of one attempt's ranks on one node. Stuck ranks are in the kernel for good: they cannot be
// killed, but run no code of their own. Ranks that are gone have failed or been killed.
enum class Ranks : std::uint8_t { kUnstarted, kRunning, kFrozen, kStuck, kSucceeded, kGone };

class Observer {
 public:
  virtual ~Observer() = default;

  virtual void on_ranks(const pb::Launch& launch, Ranks state) = 0;
  virtual void on_stop_signal(const pb::Launch& /*launch*/) {}
  virtual void on_daemon(const std::string& /*host*/, bool /*is_running*/) {}
  virtual void on_node_log(const std::string& /*host*/, const LogLine& /*line*/) {}

  virtual void on_watcher_started(const Config& /*config*/) {}
  // Is called after each step of an elected watcher that believes that it leads.
  virtual void on_leading(const std::string& /*watcher*/, std::uint64_t /*term*/, Duration /*timeout*/) {}
  // Is called when a watcher that led has crashed or stepped down.
  virtual void on_leader_gone() {}
  virtual void on_watcher_exit() = 0;
  virtual void on_watcher_log(const LogLine& line) = 0;
  virtual void on_stored(const pb::JobRecord& /*record*/) {}
  // Is called once the whole commit is stored.
  virtual void on_batch(const pb::Batch& /*batch*/) {}
  virtual void on_reply(const pb::Reply& reply) = 0;
};

}  // namespace sc::sim
