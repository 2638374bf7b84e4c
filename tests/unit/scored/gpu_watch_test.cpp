#include "scored/core/gpu_watch.hpp"

#include <gmock/gmock.h>

#include "libbase/text/units.hpp"
#include "scored/hardware/visible_gpus.hpp"

namespace sc {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

class GpuWatching : public testing::Test {
 protected:
  GpuWatching() {
    gpu_.mutable_reading()->set_id("0");
    sample();
  }

  // Waits until the next sample is due, and gives `gpu_` as that.
  void sample() {
    now_ = std::max(now_, watch_.next_deadline());
    ASSERT_EQ(watch_.next_action(now_), GpuWatch::Action::kAsk);
    answer();
  }
  void answer() {
    pb::HardwareSample whole;
    *whole.add_gpus() = gpu_;
    watch_.on_sample(whole, now_);
    gpu_.clear_xids();
  }
  pb::Heartbeat heartbeat() const {
    pb::Heartbeat described;
    watch_.describe(described);
    return described;
  }
  bool is_held_up() const { return heartbeat().gpus_unread() || heartbeat().vitals().gpus(0).has_leftovers(); }
  void expect_an_end_during_a_sample_to_need_another() {
    ASSERT_EQ(watch_.next_action(now_), GpuWatch::Action::kAsk);
    watch_.on_attempt_ended(now_);
    answer();
    EXPECT_TRUE(is_held_up());
    sample();
    EXPECT_FALSE(is_held_up());
  }

  GpuWatch watch_{10s, 30s, 1};
  TimePoint now_;
  pb::GpuSample gpu_;
};

TEST_F(GpuWatching, OnlyAFatalXidIsAFaultAndARepeatIsANewOne) {
  for (const std::uint64_t xid : {13U, 31U, 43U, 45U, 94U}) gpu_.add_xids(xid);
  sample();
  EXPECT_THAT(heartbeat().gpu_faults(), IsEmpty());
  gpu_.add_xids(79);
  sample();
  sample();
  const pb::GpuFault first = heartbeat().gpu_faults().at(0);
  gpu_.add_xids(79);
  sample();
  ASSERT_EQ(heartbeat().gpu_faults_size(), 1);
  EXPECT_NE(heartbeat().gpu_faults(0).id(), first.id());
}

TEST_F(GpuWatching, AHungCallIsKilledOnceAndIsAFaultUntilTheDriverAnswers) {
  now_ = watch_.next_deadline();
  ASSERT_EQ(watch_.next_action(now_), GpuWatch::Action::kAsk);
  EXPECT_EQ(watch_.next_action(now_ + 9s), GpuWatch::Action::kNone);
  EXPECT_EQ(watch_.next_action(now_ + 10s), GpuWatch::Action::kKill);
  EXPECT_EQ(watch_.next_action(now_ + 1h), GpuWatch::Action::kNone);
  watch_.on_helper_gone("killed", now_ + 1h);
  EXPECT_EQ(heartbeat().gpu_faults_size(), 1);
  sample();
  EXPECT_THAT(heartbeat().gpu_faults(), IsEmpty());
}

TEST_F(GpuWatching, MemoryOfAnEndedAttemptIsAwaitedButNotForEver) {
  watch_.on_attempt_started();
  gpu_.set_unowned_memory(1024 * kMiB);
  watch_.on_attempt_ended(now_);
  const TimePoint ended = now_;
  for (int samples = 0; samples < 1000 && is_held_up(); ++samples) sample();
  EXPECT_EQ(now_ - ended, 30s);

  watch_.on_attempt_started();
  watch_.on_attempt_ended(now_);
  sample();
  EXPECT_FALSE(is_held_up()) << "what was in use before the attempt is not the attempt's";
}

TEST_F(GpuWatching, ASampleFromBeforeTheAttemptsEndDoesNotCount) {
  now_ = watch_.next_deadline();
  expect_an_end_during_a_sample_to_need_another();
}

TEST_F(GpuWatching, NorDoesTheFirstSampleOfADaemonThatRestartedUnderTheAttempt) {
  watch_ = GpuWatch(10s, 30s, 2);
  expect_an_end_during_a_sample_to_need_another();
}

TEST(VisibleGpus, AreThoseThatCudaWouldSee) {
  const auto ids = [](const std::optional<std::string>& allowed, std::optional<std::uint32_t> count = {}) {
    Words found;
    for (const VisibleGpu& gpu : find_visible_gpus({"GPU-aa", "GPU-bb", "GPU-cc"}, allowed, count))
      found.push_back(gpu.id);
    return found;
  };
  EXPECT_THAT(ids({}), ElementsAre("0", "1", "2"));
  EXPECT_THAT(ids({}, 1), ElementsAre("0"));
  EXPECT_THAT(ids("2, 0"), ElementsAre("2", "0"));
  EXPECT_THAT(ids("GPU-b,1,MIG-x"), ElementsAre("1", "MIG-x"));
  EXPECT_THAT(ids("1,-1,2"), ElementsAre("1"));
  EXPECT_THAT(ids("1", 3), ElementsAre("1"));
  EXPECT_THAT(ids(""), IsEmpty());
  EXPECT_THAT(ids("NoDevFiles"), IsEmpty());
}

}  // namespace
}  // namespace sc
