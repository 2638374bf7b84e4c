// The keeper's end of its socket to scored. If scored restarts, the new one connects and is told everything
// afresh.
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

  // Waits for the first message. Returns nothing if scored died before it had sent one.
  std::optional<pb::KeeperStart> await_start();
  void watch(PollSet& ready);
  std::vector<pb::ToKeeper> take_messages() { return std::exchange(inbox_, {}); }
  bool connected() const { return connected_; }

  // Sends the status if it has changed and the socket has room, so a stopped scored costs no memory.
  void publish(const pb::KeeperStatus& status);
  // The next publish() sends these along, in place of any that still wait.
  void offer(pb::LastRecords records);
  // Sends this node's part of a round of the all-gather, and keeps it for the next scored.
  void contribute(const pb::Exchange& exchange);

 private:
  void accept_daemon();
  void receive();
  void send(const pb::Exchange& exchange);

  Fd listener_;
  Fd connection_;
  MessageSocket socket_;
  bool connected_ = true;
  std::vector<pb::ToKeeper> inbox_;
  std::string published_;
  pb::FromKeeper last_records_;
  bool are_last_records_due_ = false;
  std::deque<pb::Exchange> last_contributions_;
};

}  // namespace sc
