// Which files hold a generation back.
#include "scored/core/quiet_watch.hpp"

#include <gmock/gmock.h>

namespace sc {
namespace {

class QuietWatchTest : public testing::Test {
 protected:
  enum class Mode : std::uint8_t { kClosed, kOpen, kAppending };

  void grow(const std::string& name, Mode mode) {
    FileState& state = files_["0/" + name];
    state.mode = S_IFREG;
    state.id = {1, std::hash<std::string>()(name)};
    state.changed = to_stamp(now_);
    ++state.size;
    if (mode != Mode::kClosed) open_.written.insert(state.id);
    if (mode == Mode::kAppending) open_.appended.insert(state.id);
  }
  void look() {
    now_ += 200ms;
    watch_.take(files_, open_, [this](const std::string& /*path*/) { return has_lines_; }, now_);
  }
  // Looks for this long, and returns whether the folders were ever settled.
  bool settles_within(Duration time, const std::function<void()>& meanwhile = [] {}) {
    for (const TimePoint end = now_ + time; now_ < end;) {
      meanwhile();
      look();
      if (watch_.is_settled()) return true;
    }
    return false;
  }

  QuietWatch watch_;
  Listing files_;
  OpenFiles open_;
  bool has_lines_ = true;
  TimePoint now_ = TimePoint(1h);
};

TEST_F(QuietWatchTest, ABinaryFileThatIsOpenOrGrowingHoldsBackForEverAndIsReported) {
  has_lines_ = false;
  for (const char* name : {"model.pt", "log_probs.pt", "a.out", "table.csv"}) {
    for (const Mode mode : {Mode::kClosed, Mode::kOpen, Mode::kAppending}) {
      EXPECT_FALSE(settles_within(2min, [&] { grow(name, mode); })) << name;
      EXPECT_EQ(watch_.restless_path(now_), std::string("0/") + name);
      EXPECT_EQ(settles_within(2min), mode == Mode::kClosed) << name;
      open_ = {};
      look();
      EXPECT_TRUE(watch_.is_settled());
    }
  }
  for (int looks = 0; looks < 7; ++looks) look();
  EXPECT_EQ(watch_.restless_path(now_), std::nullopt);
}

TEST_F(QuietWatchTest, ALogThatIsKnownByItsNameOrItsModeNeverHoldsBack) {
  for (int looks = 0; looks < 3; ++looks) {
    for (const char* name : {"TRAIN.LOG", "train_log.txt", "job.out", "runs/events.out.tfevents.17.host"})
      grow(name, Mode::kOpen);
    grow("history", Mode::kAppending);
    look();
    EXPECT_TRUE(watch_.is_settled());
  }
  EXPECT_EQ(watch_.epoch(), 1U);
  EXPECT_GT(watch_.log_epoch(), 1U);
  EXPECT_THAT(watch_.roles(), testing::Each(testing::Pair(testing::_, FileRole::kLog)));
}

TEST_F(QuietWatchTest, AFoldersNameDoesNotMakeALog) {
  grow("lightning_logs/last", Mode::kOpen);
  EXPECT_FALSE(settles_within(10s));
}

TEST_F(QuietWatchTest, OtherTextThatKeepsGrowingIsLeftOutUntilItRests) {
  const auto write = [this] {
    grow("progress", Mode::kOpen);
    grow("metrics.csv", Mode::kOpen);
  };
  EXPECT_FALSE(settles_within(4s, write));
  EXPECT_TRUE(settles_within(2s, write));
  EXPECT_EQ(watch_.roles(), (std::map<std::string, FileRole>{{"0/progress", FileRole::kUnsure},
                                                             {"0/metrics.csv", FileRole::kLog}}));

  const std::uint64_t epoch = watch_.epoch();
  open_ = {};
  for (int looks = 0; looks < 6; ++looks) look();
  EXPECT_GT(watch_.epoch(), epoch);
  EXPECT_FALSE(watch_.roles().contains("0/progress"));
}

TEST_F(QuietWatchTest, TextThatIsLongerAfterEachSaveStaysData) {
  for (int save = 0; save < 20; ++save) {
    grow("state.json", Mode::kClosed);
    const std::uint64_t epoch = watch_.epoch();
    for (int looks = 0; looks < 8; ++looks) look();
    EXPECT_EQ(watch_.epoch(), epoch + 1);
  }
}

TEST_F(QuietWatchTest, ADeletionIsAChange) {
  grow("model", Mode::kClosed);
  ASSERT_TRUE(settles_within(1s));
  const std::uint64_t epoch = watch_.epoch();
  files_.clear();
  look();
  EXPECT_FALSE(watch_.is_settled());
  EXPECT_GT(watch_.epoch(), epoch);
}

}  // namespace
}  // namespace sc
