// Sends and receives frames on a Unix socket without blocking. The caller owns and polls the descriptor.
#pragma once

#include <functional>

#include "libcomm/proto/frame.hpp"
#include "libcomm/proto/send_queue.hpp"

namespace sc {

class MessageSocket {
 public:
  explicit MessageSocket(int fd) : fd_(fd) {}

  // Sends the message or queues it. A full queue shuts the socket down, which both ends then see in receive().
  void send(const Message& message);
  void flush();
  bool has_unsent() const { return !queue_.empty(); }
  // Passes on each whole message that up to `max_reads` reads of 64 KiB bring. Fails if the other end has gone.
  Result<> receive(const std::function<void(std::string_view)>& on_message, int max_reads = 1);

 private:
  int fd_;
  SendQueue queue_{2 * kMaxFrameBytes};
  FrameDecoder decoder_;
};

}  // namespace sc
