// Flow control for one end of an RDMA connection. No message is sent unless a receive buffer waits for it.
//
// A message with data costs a credit, which comes back once the peer's reader has taken the data. Credits
// return with data, or else in an empty message, which costs none. An empty message is sent only when half a
// window is owed, and its credits cannot be spent before its buffer is posted again. So two spare buffers are
// enough for all empty messages.
#pragma once

#include <cassert>
#include <cstdint>
#include <utility>

namespace sc::rdma {

class Credits {
 public:
  static constexpr std::uint32_t kWindow = 8;
  static constexpr std::uint32_t kReceiveBuffers = kWindow + 2;

  bool can_send_data() const { return available_ > 0; }
  bool should_send_empty() const { return owed_ >= kWindow / 2; }

  // Both return the credits that the message must carry.
  std::uint32_t on_send_data() {
    assert(can_send_data());
    --available_;
    return std::exchange(owed_, 0);
  }
  std::uint32_t on_send_empty() {
    assert(should_send_empty());
    return std::exchange(owed_, 0);
  }

  // Notes a message from the peer. Returns false if the peer broke the rules.
  [[nodiscard]] bool on_received(bool has_data, std::uint32_t credits) {
    if (credits > kWindow - available_ || (has_data ? unread_ + owed_ == kWindow : credits == 0)) return false;
    available_ += credits;
    if (has_data) ++unread_;
    return true;
  }

  // Notes that the reader has taken all of one message.
  void on_read() {
    assert(unread_ > 0);
    --unread_;
    ++owed_;
  }

 private:
  std::uint32_t available_ = kWindow;
  std::uint32_t unread_ = 0;
  std::uint32_t owed_ = 0;
};

}  // namespace sc::rdma
