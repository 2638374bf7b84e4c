// How long scored holds output for its reader, and how much.
#include "scored/core/live_output.hpp"

#include <gmock/gmock.h>

namespace sc::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using Receipt = LiveOutput::Receipt;

constexpr AttemptId kLiveAttempt{7};
constexpr TimePoint kStart{1h};

pb::OutputPiece piece_at(std::uint64_t offset, std::size_t bytes, AttemptId attempt = kLiveAttempt) {
  pb::OutputPiece piece;
  piece.set_attempt_id(raw(attempt));
  piece.set_offset(offset);
  piece.set_data(std::string(bytes, 'x'));
  return piece;
}

TEST(LiveOutput, HoldsOutputForAReaderThatIsThereHoweverSlow) {
  LiveOutput live;
  live.on_piece(piece_at(0, 100), true, kStart);
  EXPECT_EQ(live.next_deadline(), kNever);
  EXPECT_THAT(live.step(kStart + 24h), IsEmpty());
  live.on_read(kLiveAttempt, 50);
  EXPECT_EQ(live.find(kLiveAttempt)->unread.chunk_from(50).size(), 50);
  live.on_read(kLiveAttempt, 100);
  EXPECT_EQ(live.find(kLiveAttempt)->unread.size(), 0);
}

TEST(LiveOutput, LetsTheRanksRunOnWhileTheReaderStaysAway) {
  LiveOutput live;
  live.on_piece(piece_at(0, 100), true, kStart);
  live.on_reader_gone(kLiveAttempt, kStart + 1s);
  const TimePoint due = live.next_deadline();
  EXPECT_EQ(due, kStart + 1s + kReaderAbsence);
  EXPECT_THAT(live.step(due - 1ms), IsEmpty());
  EXPECT_THAT(live.step(due), ElementsAre(Receipt{kLiveAttempt, 100}));
  live.on_piece(piece_at(100, 20), false, due);
  EXPECT_THAT(live.step(due), ElementsAre(Receipt{kLiveAttempt, 120}));

  live.on_read(kLiveAttempt, 10);
  live.on_piece(piece_at(120, 20), true, due);
  EXPECT_THAT(live.step(due + 1h), IsEmpty());
}

TEST(LiveOutput, WaitsNoLongerForAReaderThatNeverCame) {
  LiveOutput live;
  live.on_piece(piece_at(0, 100), false, kStart);
  EXPECT_THAT(live.step(kStart + kReaderAbsence), ElementsAre(Receipt{kLiveAttempt, 100}));
}

TEST(LiveOutput, BoundsWhatEndedAttemptsHold) {
  LiveOutput live;
  std::uint64_t held = 0;
  for (std::uint64_t number = 1; number <= 100; ++number) {
    live.on_piece(piece_at(0, kMiB, AttemptId{number}), true, kStart);
    live.on_keeper_gone(AttemptId{number});
    held += live.find(AttemptId{number})->unread.size();
  }
  EXPECT_EQ(held, 64 * kMiB);
  EXPECT_EQ(live.find(AttemptId{100})->unread.end(), kMiB);
  for (std::uint64_t number = 101; number <= 1000; ++number) {
    live.on_piece(piece_at(0, 1, AttemptId{number}), true, kStart);
    live.on_keeper_gone(AttemptId{number});
  }
  EXPECT_EQ(live.find(AttemptId{1}), nullptr);
}

}  // namespace
}  // namespace sc::test
