// Tests a job's run time across outages of the watcher and steps of the wall clock, and the cost of a long
// history.
#include <malloc.h>

#include "libcomm/job/job_spec.hpp"
#include "tests/unit/scwatch/virtual_cluster.hpp"

namespace sc::test {
namespace {

class RunTime : public VirtualCluster {
 protected:
  void run_job_for_a_second(std::uint32_t restarts, Duration limit = 0s) {
    start(3, 1);
    pb::JobSpec limited = spec(2, restarts);
    limited.set_time_limit(limit.count());
    submit(limited);
    run_for(1s);
  }

  void restart_watcher_after(Duration outage) {
    watcher_.reset();
    run_for(outage);
    start_watcher();
    run_for(10ms);
  }

  double seconds_run() { return std::chrono::duration<double>(Duration(job().run_time())).count(); }

  static constexpr double kLease = 0.15;
  static constexpr double kError = 0.06;
};

TEST_F(RunTime, AStepOfTheWallClockIsNoRunTime) {
  run_job_for_a_second(0, 1h);
  wall_at_boot_ += 2h;
  restart_watcher_after(0s);
  EXPECT_EQ(job().state(), pb::RUNNING);
  EXPECT_NEAR(seconds_run(), 1, kError);
}

TEST_F(RunTime, AJobThatRanOnThroughAnOutageIsChargedForItWhateverTheWallClockSays) {
  run_job_for_a_second(0);
  wall_at_boot_ -= 2h;
  restart_watcher_after(3s);
  EXPECT_NEAR(seconds_run(), 4, kError);
  restart_watcher_after(1s);
  EXPECT_NEAR(seconds_run(), 5, kError);
}

TEST_F(RunTime, AJobThatEndedDuringAnOutageIsChargedUntilItsEnd) {
  run_job_for_a_second(0);
  watcher_.reset();
  run_for(1s);
  exit_ranks("n1", 0);
  exit_ranks("n2", 0);
  restart_watcher_after(3s);
  EXPECT_EQ(job().state(), pb::DONE);
  EXPECT_NEAR(seconds_run(), 2, kError);
}

TEST_F(RunTime, AJobThatAnOutageFrozeIsChargedOnlyForItsLease) {
  run_job_for_a_second(1);
  restart_watcher_after(3s);
  EXPECT_NEAR(seconds_run(), 1 + kLease, kError);
}

TEST_F(RunTime, AJobThatAStallFrozeIsChargedOnlyForItsLease) {
  run_job_for_a_second(1, 2s);
  watcher_stalled_ = true;
  run_for(3s);
  watcher_stalled_ = false;
  run_for(10ms);
  EXPECT_EQ(job().state(), pb::RUNNING);
  EXPECT_NEAR(seconds_run(), 1 + kLease, kError);
}

using CrashLoop = VirtualCluster;

TEST_F(CrashLoop, MemoryAndTheStoreStopGrowingOnceTheKeptAttemptsAreFull) {
  // Heartbeats are rare, so that the pauses between attempts cost the test nothing.
  config_.watch.timeout = 10min;
  config_.watch.heartbeat = 1min;
  start(1);
  submit(spec(1, kRestartAlways));
  const auto crash_until = [&](int attempt) {
    while (node("n1").keepers_started < attempt && !HasFailure()) {
      exit_ranks("n1", 1);
      run_for(5s);
      // The fixture's own records must not count as growth.
      node("n1").evict_output();
      node("n1").sent.clear();
      node("n1").answers.clear();
      node("n1").launches.clear();
      log_.clear();
    }
    return std::pair(store_.ByteSizeLong(), mallinfo2().uordblks);
  };
  const auto [early_store, early_heap] = crash_until(100);
  const auto [late_store, late_heap] = crash_until(500);
  EXPECT_LT(late_store, early_store + kKiB);
  EXPECT_LT(late_heap, early_heap + 32 * kKiB);
  const auto& kept = store_.jobs(0).view().attempts();
  ASSERT_EQ(kept.size(), 32);
  EXPECT_EQ(kept[0].number(), 1U);
  EXPECT_EQ(kept[1].number() + 30, kept[31].number());
}

}  // namespace
}  // namespace sc::test
