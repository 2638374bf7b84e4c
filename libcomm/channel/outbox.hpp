// Holds what a channel has yet to send, and decides the order. It uses no socket and reads no clock.
//
// Urgent frames go first. Ordinary messages keep their order among themselves, and are cut into pieces that
// leave as the Pacer allows.
#pragma once

#include <memory>
#include <vector>

#include "libcomm/channel/pacer.hpp"
#include "libcomm/proto/send_queue.hpp"

namespace sc {

// One serialized message, in parts that many channels can share.
using MessagePart = std::shared_ptr<const std::string>;
using MessageParts = std::vector<MessagePart>;

class Outbox {
 public:
  // Urgent frames and ordinary messages may each take `max_bytes`, so ordinary ones cannot crowd urgent ones
  // out.
  explicit Outbox(std::size_t max_bytes) : max_bytes_(max_bytes), frames_(max_bytes) {}

  // These queue nothing and return false if the message is too large, or if the limit would be passed.
  [[nodiscard]] bool push_urgent(std::string frame);
  [[nodiscard]] bool push(const MessageParts& message);

  // Returns up to `most` of the next bytes to send, or none if all must wait. consume() removes them.
  std::string_view peek(std::size_t most, TimePoint now);
  void consume(std::size_t count) { frames_.consume(count); }

  Pacer& pacer() { return pacer_; }
  std::size_t size() const { return frames_.size() + paced_bytes_; }
  // Returns how many of the queued bytes wait for the pacer.
  std::size_t paced_bytes() const { return paced_bytes_; }

 private:
  struct Part {
    MessagePart bytes;
    std::size_t sent = 0;
    bool ends_message = false;
  };

  void cut_piece(TimePoint now);

  std::size_t max_bytes_;
  SendQueue frames_;
  std::deque<Part> paced_;
  std::size_t paced_bytes_ = 0;
  std::size_t unpaced_bytes_ = 0;  // Bytes of ordinary messages that skipped the pacer since the last piece.
  Pacer pacer_;
};

std::size_t size_of(const MessageParts& message);

}  // namespace sc
