// The keeper's end of its socket to scored. A new scored connects again, and is told everything afresh.
#pragma once

#include <deque>
#include <optional>

#include "libbase/os/fd.hpp"
#include "scored/attempt/keeper.pb.h"
#include "scored/attempt/message_socket.hpp"
#include "scored/keeper/loop/poll_set.hpp"

namespace sc {

class DaemonLink {
 public:
  DaemonLink(Fd listener, Fd connection);

  // Blocks for the first message. Nothing if scored died before it was sent.
  std::optional<pb::KeeperStart> await_start();
  void watch(PollSet& ready);
  std::vector<pb::ToKeeper> take_messages() { return std::exchange(inbox_, {}); }
  bool connected() const { return connected_; }

  // Sent if it has changed and the socket has room, so a stopped scored costs no memory.
  void publish(const pb::KeeperStatus& status);
  void contribute(const pb::Exchange& exchange);

 private:
  void accept_daemon();
  void receive();

  Fd listener_;
  Fd connection_;
  MessageSocket socket_;
  bool connected_ = true;
  std::vector<pb::ToKeeper> inbox_;
  std::string published_;
  // Another node may be one round behind, and a restarted watcher has forgotten both rounds.
  std::deque<pb::FromKeeper> last_contributions_;
};

}  // namespace sc
