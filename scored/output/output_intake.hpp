// The socket on which keepers hand over the output of jobs that have a reader.
#pragma once

#include <list>

#include "libbase/os/files.hpp"
#include "libcomm/loop/event_loop.hpp"
#include "libcomm/proto/frame.hpp"
#include "scored/attempt/keeper.pb.h"

namespace sc {

class OutputIntake {
 public:
  OutputIntake(EventLoop& loop, std::function<void(const pb::OutputPiece&)> on_piece)
      : loop_(loop), on_piece_(std::move(on_piece)), pause_(loop) {}

  Result<> listen(const Path& state_folder);
  // Takes all that has arrived. When a keeper has exited, that includes everything that it sent.
  void catch_up();

 private:
  struct Sender {
    Sender(EventLoop& loop, Fd socket) : watch(loop, std::move(socket)) {}

    FdWatch watch;
    FrameDecoder decoder;
  };
  using Senders = std::list<Sender>;

  void await_callers();
  // Returns whether it got as far as an empty backlog.
  bool accept_callers();
  void await_bytes(Senders::iterator sender);
  // Returns whether the sender is still there.
  bool receive(Sender& sender);

  EventLoop& loop_;
  std::function<void(const pb::OutputPiece&)> on_piece_;
  std::unique_ptr<FdWatch> listener_;
  Timer pause_;
  Senders senders_;
};

}  // namespace sc
