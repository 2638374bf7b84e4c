// Sends the watcher's replies. A status is built and serialized on a thread, for it may be large.
#pragma once

#include "libcomm/channel/server.hpp"
#include "libcomm/loop/worker.hpp"
#include "scwatch/core/effects.hpp"

namespace sc {

class ReplySender {
 public:
  ReplySender(EventLoop& loop, Server& server) : server_(server), thread_(loop) {}

  // A peer gets its replies in this order: scbcast takes a status that is older than an event for a lost store.
  void send(watch_effect::SendReply order);
  bool is_idle() const { return unbuilt_.empty(); }

 private:
  Server& server_;
  std::map<PeerId, std::size_t> unbuilt_;
  Worker thread_;
};

}  // namespace sc
