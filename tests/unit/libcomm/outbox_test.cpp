// Tests the order and the pace at which a channel's messages leave.
#include "libcomm/channel/outbox.hpp"

#include <map>

#include <gtest/gtest.h>

#include "libcomm/channel/pieces.hpp"

namespace sc {
namespace {

MessageParts message_of(std::size_t bytes) { return {std::make_shared<const std::string>(bytes, 'x')}; }

// Returns the frames that may leave now, without their lengths.
std::vector<std::string> drain(Outbox& outbox, TimePoint now) {
  std::vector<std::string> frames;
  for (auto frame = outbox.peek(kMiB, now); !frame.empty(); frame = outbox.peek(kMiB, now)) {
    frames.emplace_back(frame.substr(kFrameHeaderBytes));
    outbox.consume(frame.size());
  }
  return frames;
}

TEST(Outbox, AnUrgentFrameOvertakesALargeMessageAndAnOrdinaryOneDoesNot) {
  Outbox outbox(kMaxFrameBytes);
  const TimePoint now(1h);
  ASSERT_TRUE(outbox.push(message_of(kMiB)));
  EXPECT_EQ(drain(outbox, now).size(), 2U);
  ASSERT_TRUE(outbox.push(message_of(10)));
  ASSERT_TRUE(outbox.push_urgent(make_receipt(1)));
  const auto frames = drain(outbox, now);
  ASSERT_EQ(frames.size(), 1U);
  EXPECT_EQ(kind_of(frames.front()), FrameKind::kReceipt);
}

TEST(Outbox, ManySmallMessagesArePacedLikeOneLargeOne) {
  Outbox outbox(kMaxFrameBytes);
  for (int count = 0; count < 1000; ++count) ASSERT_TRUE(outbox.push(message_of(kKiB)));
  EXPECT_LE(drain(outbox, TimePoint(1h)).size(), 8U);
}

TEST(Outbox, AFullQueueStillTakesUrgentFrames) {
  Outbox outbox(kMiB);
  ASSERT_TRUE(outbox.push(message_of(kMiB)));
  EXPECT_FALSE(outbox.push(message_of(1)));
  EXPECT_TRUE(outbox.push_urgent(make_receipt(1)));
}

struct SharedLink {
  int channels;
  std::int64_t bits_per_second;
  Duration path;  // The round trip when nothing is queued.
  Duration longest_wait;
};

class PacedLink : public testing::TestWithParam<SharedLink> {};

// The link is a queue without a limit that sends at a fixed rate.
TEST_P(PacedLink, StaysBusyAndItsQueueStaysShort) {
  const SharedLink link = GetParam();
  constexpr std::size_t kBytes = 2 * kMiB;
  const auto time_for = [&](std::size_t bytes) {
    return static_cast<std::int64_t>(bytes) * 8 * Duration(1s) / link.bits_per_second;
  };
  const TimePoint start(1h);
  TimePoint free_at = start;
  Duration longest_wait{};
  std::multimap<TimePoint, Outbox*> receipts;
  const auto send = [&](Outbox& outbox, TimePoint now) {
    for (const std::string& frame : drain(outbox, now)) {
      free_at = std::max(free_at, now) + time_for(frame.size());
      longest_wait = std::max(longest_wait, free_at - now);
      receipts.emplace(free_at + link.path, &outbox);
    }
  };
  std::deque<Outbox> outboxes;
  for (int count = 0; count < link.channels; ++count) {
    Outbox& outbox = outboxes.emplace_back(kMaxFrameBytes);
    outbox.pacer().on_round_trip(2 * link.path);
    ASSERT_TRUE(outbox.push(message_of(kBytes)));
    send(outbox, start);
  }
  while (!receipts.empty()) {
    const auto receipt = receipts.extract(receipts.begin());
    ASSERT_TRUE(receipt.mapped()->pacer().on_receipt(1, receipt.key()));
    send(*receipt.mapped(), receipt.key());
  }
  for (const Outbox& outbox : outboxes) EXPECT_EQ(outbox.size(), 0U);
  EXPECT_LT(longest_wait, link.longest_wait);
  EXPECT_LT(free_at - start, time_for(kBytes) * link.channels * 11 / 10 + 20 * link.path);
}

INSTANTIATE_TEST_SUITE_P(Outbox, PacedLink,
                         testing::Values(SharedLink{24, 100'000'000, 200us, 50ms},
                                         SharedLink{3, 4'000'000, 200us, 60ms},
                                         SharedLink{1, 20'000'000, 150ms, 150ms}));

}  // namespace
}  // namespace sc
