// Receives the output of jobs that have a reader. Their keepers connect to a socket in the state folder.
#pragma once

#include <list>

#include "libbase/os/files.hpp"
#include "libcomm/loop/event_loop.hpp"
#include "scored/attempt/keeper.pb.h"
#include "scored/attempt/message_socket.hpp"

namespace sc {

class OutputIntake {
 public:
  OutputIntake(EventLoop& loop, std::function<void(const pb::OutputPiece&)> on_piece)
      : loop_(loop), on_piece_(std::move(on_piece)), pause_(loop) {}

  Result<> listen(const Path& state_folder);
  // Processes everything that has arrived. If a keeper has exited, that includes all that it sent.
  void catch_up();

 private:
  struct Sender {
    Sender(EventLoop& loop, Fd socket) : watch(loop, std::move(socket)) {}

    FdWatch watch;
    MessageSocket messages{watch.fd()};
  };
  using Senders = std::list<Sender>;

  void await_callers();
  // Accepts every pending connection, and returns false if an error stopped it.
  bool accept_callers();
  void await_bytes(Senders::iterator sender);
  // Reads what the sender has sent, and returns whether it is still connected.
  bool receive(Sender& sender);

  EventLoop& loop_;
  std::function<void(const pb::OutputPiece&)> on_piece_;
  std::unique_ptr<FdWatch> listener_;
  Timer pause_;
  Senders senders_;
};

}  // namespace sc
