// Sends the watcher's replies. A status is built and serialized on a thread, for it may be large.
#pragma once

#include "libcomm/channel/server.hpp"
#include "libcomm/loop/worker.hpp"
#include "scwatch/core/state/effects.hpp"

namespace sc {

class ReplySender {
 public:
  ReplySender(EventLoop& loop, Server& server) : server_(server), thread_(loop) {}

  // Sends the reply after all earlier ones to the same peer. The order matters, because scbcast takes a status
  // that is older than an event for the sign of a lost store.
  void send(watch_effect::SendReply order);
  bool is_idle() const { return unbuilt_.empty(); }

 private:
  Server& server_;
  std::map<PeerId, std::size_t> unbuilt_;  // How many replies to each peer wait for the thread.
  Worker thread_;
};

}  // namespace sc
