// Tests both ends of the RDMA flow control, with the messages between them delayed at random.
#include "libcomm/rdma/credits.hpp"

#include <array>
#include <deque>
#include <random>

#include <gtest/gtest.h>

namespace sc::rdma {
namespace {

struct End {
  struct Message {
    bool has_data;
    std::uint32_t credits;
  };

  // Each returns whether there was anything to do.
  bool write(End& peer) {
    if (unwritten == 0 || !credits.can_send_data()) return false;
    --unwritten;
    peer.buffers.push_back({true, credits.on_send_data()});
    return true;
  }

  bool return_credits(End& peer) {
    if (!credits.should_send_empty()) return false;
    peer.buffers.push_back({false, credits.on_send_empty()});
    return true;
  }

  bool receive() {
    if (buffers.empty()) return false;
    EXPECT_TRUE(credits.on_received(buffers.front().has_data, buffers.front().credits));
    unread += buffers.front().has_data ? 1 : 0;
    buffers.pop_front();
    return true;
  }

  bool read() {
    if (unread == 0) return false;
    --unread;
    credits.on_read();
    return true;
  }

  Credits credits;
  std::deque<Message> buffers;  // The receive buffers that are filled and not yet posted again.
  int unwritten = 0;
  int unread = 0;
};

TEST(Credits, NoOrderOfEventsOverrunsTheBuffersOrDeadlocks) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    std::mt19937 random(seed);
    std::array<End, 2> ends{End{.unwritten = 100}, End{.unwritten = static_cast<int>(seed)}};
    // Uneven odds make a slow receiver, a slow reader, and so on.
    std::discrete_distribution<unsigned> choose(8, 0, 1, [&](double) { return 1 << (random() % 5); });
    constexpr unsigned kAllIdle = 0xff;
    for (unsigned idle = 0; idle != kAllIdle;) {
      const unsigned step = choose(random);
      End& end = ends.at(step / 4);
      End& peer = ends.at(1 - step / 4);
      const bool acted = (step % 4 == 0 && end.write(peer)) || (step % 4 == 1 && end.return_credits(peer)) ||
                         (step % 4 == 2 && end.receive()) || (step % 4 == 3 && end.read());
      idle = acted ? 0 : idle | 1U << step;
      ASSERT_LE(peer.buffers.size(), Credits::kReceiveBuffers) << "seed " << seed;
    }
    EXPECT_EQ(ends[0].unwritten + ends[1].unwritten, 0) << "seed " << seed;
  }
}

TEST(Credits, AReaderThatTakesNothingStopsTheSenderAtOneWindow) {
  End sender{.unwritten = 100};
  End receiver;
  while (sender.write(receiver)) receiver.receive();
  EXPECT_EQ(receiver.unread, Credits::kWindow);
  EXPECT_FALSE(receiver.credits.should_send_empty());
}

TEST(Credits, APeerThatBreaksTheRulesIsFoundOut) {
  EXPECT_FALSE(Credits().on_received(true, 1)) << "a credit that was never spent";
  EXPECT_FALSE(Credits().on_received(false, 0)) << "a message with nothing in it";
  Credits credits;
  for (std::uint32_t i = 0; i < Credits::kWindow; ++i) ASSERT_TRUE(credits.on_received(true, 0));
  credits.on_read();
  EXPECT_FALSE(credits.on_received(true, 0)) << "a credit that was not yet returned";
}

}  // namespace
}  // namespace sc::rdma
