// Frames on a non-blocking Unix socket, for the caller's own poll loop. It does not own the descriptor.
#pragma once

#include <functional>

#include "libcomm/proto/frame.hpp"
#include "libcomm/proto/send_queue.hpp"

namespace sc {

class MessageSocket {
 public:
  explicit MessageSocket(int fd) : fd_(fd) {}

  // Overflow shuts the socket down, which both ends then see in receive().
  void send(const Message& message);
  void flush();
  bool has_unsent() const { return !queue_.empty(); }
  // Reads once. Fails when the other end has gone.
  Result<> receive(const std::function<void(std::string_view)>& on_message);

 private:
  int fd_;
  SendQueue queue_{2 * kMaxFrameBytes};
  FrameDecoder decoder_;
};

}  // namespace sc
