#include "tests/unit/scwatch/queue_fixture.hpp"

namespace sc::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class Turns : public QueueTest {
 protected:
  Turns() { config_.watch.time_slice = 100ms; }

  bool runs(std::uint64_t id, const std::string& name = "n1") { return ranks_on(name, id) == Ranks::kRunning; }
  // Returns the percentage of a few seconds for which each job runs on the node. No two may run there at once.
  std::map<std::uint64_t, int> shares_on(const std::string& name) {
    std::map<std::uint64_t, int> samples;
    for (int sample = 0; sample < 600; ++sample) {
      run_for(7ms);
      int running = 0;
      for (const auto& [attempt, keeper] : node(name).keepers) {
        if (keeper.ranks() != Ranks::kRunning) continue;
        ++running;
        ++samples[keeper.launch.job_id()];
      }
      EXPECT_LE(running, 1);
    }
    for (auto& [id, count] : samples) count /= 6;
    return samples;
  }
};

auto has_share(std::uint64_t id, int percent) {
  return testing::Pair(id, testing::AllOf(testing::Ge(percent - 5), testing::Le(percent + 5)));
}

TEST_F(Turns, JobsOnTheSameSlotsGetEqualTimeUntilOneIsAlone) {
  start(2);
  for (int count = 0; count < 3; ++count) queue({.nodes = 2, .share = true});
  EXPECT_THAT(shares_on("n2"), ElementsAre(has_share(1, 33), has_share(2, 33), has_share(3, 33)));
  EXPECT_EQ(node_view("n1").slots_used(), 2U);
  control(pb::Request::ControlJob::KILL, 1);
  control(pb::Request::ControlJob::PAUSE, 2);
  run_for(kTimeout);
  const std::uint64_t commits = store_.cluster().version();
  EXPECT_THAT(shares_on("n1"), ElementsAre(has_share(3, 100)));
  EXPECT_LE(store_.cluster().version(), commits + 1);
}

TEST_F(Turns, AJobThatJoinsALongRunStartsAtOnce) {
  start(1);
  queue({.share = true});
  run_for(1s);
  queue({.share = true});
  EXPECT_TRUE(runs(2));
}

TEST_F(Turns, BothJobsMustOptInAndFreeSlotsComeFirst) {
  start(2);
  queue({});
  queue({.share = true});
  EXPECT_THAT(nodes_of_job(queue({.share = true})), ElementsAre("n2"));
  const auto wide = queue({.nodes = 2, .share = true});
  EXPECT_THAT(job(wide).reason(), HasSubstr("it takes turns only with jobs that have --share"));
  control(pb::Request::ControlJob::CANCEL, wide);
  EXPECT_EQ(state_of(queue({})), pb::QUEUED);
}

TEST_F(Turns, AtMostFourJobsShareASlotAndNoneJoinsWhileAnotherJobWaitsForIt) {
  start(1);
  for (int count = 0; count < 5; ++count) queue({.share = true});
  EXPECT_THAT(job(5).reason(), HasSubstr("at most 4 jobs take turns"));
  queue({.priority = 1});
  control(pb::Request::ControlJob::KILL, 1);
  run_for(1s);
  EXPECT_THAT(job(5).reason(), HasSubstr("job 6 is ahead"));
}

TEST_F(Turns, NoJobJoinsOnANodeThatIsShortOfMemory) {
  config_.watch.min_free_memory = 1000;
  start(1);
  queue({.share = true});
  std::uint64_t available = 999;
  node("n1").on_heartbeat = [&](pb::Heartbeat& heartbeat) {
    heartbeat.mutable_vitals()->set_memory_total(5000);
    heartbeat.mutable_vitals()->set_memory_available(available);
  };
  run_for(kTimeout);
  EXPECT_THAT(job(queue({.share = true})).reason(), HasSubstr("of free memory on n1"));
  available = 2000;
  run_until([&] { return runs(2); });
  EXPECT_TRUE(node("n1").launches.back().joins_others());
}

TEST_F(Turns, ALargeJobGetsItsTurnsAmongSmallOnesWhoseSlicesDiffer) {
  start(2);
  for (const char* name : {"n1", "n2", "n1", "n2"}) {
    queue({.on = name, .share = true});
    run_for(37ms);
  }
  const auto large = queue({.nodes = 2, .share = true});
  EXPECT_THAT(shares_on("n1"), testing::Contains(has_share(large, 33)));
}

TEST_F(Turns, JobsTakeTurnsOnAGpuEvenIfTheyHaveSlotsEnough) {
  start(1);
  add_gpus(1);
  queue({.ranks_per_node = 1, .gpus = 1, .share = true});
  queue({.ranks_per_node = 1, .gpus = 1, .share = true});
  EXPECT_THAT(shares_on("n1"), ElementsAre(has_share(1, 50), has_share(2, 50)));
}

TEST_F(Turns, NoJobThawsUntilTheFreezeIsConfirmed) {
  start(1);
  queue({.share = true});
  queue({.share = true});
  run_until([&] { return runs(2); });
  run_until([&] { return runs(1); });
  const auto first =
      std::ranges::find(node("n1").keepers, 1U, [](const auto& entry) { return entry.second.launch.job_id(); });
  // The fixture wakes every keeper, so the time passes without it.
  first->second.keeper()->stall();
  world_.run_for(1s);
  EXPECT_TRUE(runs(1));
  EXPECT_FALSE(runs(2));
  run_until([&] { return runs(2); });
  EXPECT_FALSE(runs(1));
}

TEST_F(Turns, TimeLimitsAndHangTimersStandStillAndLeasesGoOn) {
  config_.watch.time_slice = 2s;
  start(2, 1);
  pb::JobSpec watched = spec_of({.work = 5s, .limit = 5200ms, .restarts = 1, .share = true});
  watched.set_hang_timeout(Duration(500ms).count());
  submit(watched);
  queue({.share = true});
  EXPECT_TRUE(job().attempts(0).leased());
  EXPECT_GT(run_until([&] { return has_ended(job().state()); }), 8s);
  EXPECT_EQ(job().state(), pb::DONE);
  EXPECT_EQ(job().attempts_size(), 1);
  EXPECT_THAT(log_, testing::Not(HasSubstr("lease ran out")));
}

TEST_F(Turns, ANewWatcherGoesOnFromTheSameTurn) {
  start(1);
  queue({.share = true});
  queue({.share = true});
  run_until([&] { return runs(2); });
  watcher_.reset();
  run_for(1s);
  start_watcher();
  run_for(50ms);
  EXPECT_TRUE(runs(2));
  EXPECT_LT(Duration(job(1).run_time()), 200ms);
  EXPECT_THAT(shares_on("n1"), ElementsAre(has_share(1, 50), has_share(2, 50)));
}

}  // namespace
}  // namespace sc::test
