#include "libcomm/auth/user_identity.hpp"
#include "scwatch/core/jobs/ended_jobs.hpp"
#include "tests/unit/scwatch/queue_fixture.hpp"

namespace sc::test {
namespace {

using testing::HasSubstr;
using Arrays = QueueTest;
using ArrayControl = pb::Request::ControlJob;

TEST_F(Arrays, IsOneRecordUntilItsTasksBegin) {
  start(3);
  queue({.tasks = 100'000, .at_once = 2});
  EXPECT_EQ(store_.jobs_size(), 3);
  EXPECT_EQ(store_.specs_size(), 1);
  EXPECT_LT(store_.jobs(0).ByteSizeLong(), 200U);
  EXPECT_EQ(status().jobs_size(), 1);
  EXPECT_EQ(job().state(), pb::RUNNING);
  EXPECT_EQ(job().reason(), "0 of 100000 tasks done, 2 running, 99998 waiting");
  EXPECT_EQ(state_of(task(1, 1)), pb::RUNNING);
  EXPECT_EQ(state_of(task(1, 2)), pb::QUEUED);
  EXPECT_THAT(describe(task(1, 100'000)).message(), HasSubstr("job 1 has no task 100000"));
}

TEST_F(Arrays, EachTaskHasItsOwnRestartsAndTheSummaryNamesThoseThatFailed) {
  start(1);
  queue({.restarts = 1, .tasks = 4});
  for (const int code : {7, 0, 8, 8, 9, 9, 0}) {
    run_until([&] {
      return std::ranges::any_of(node("n1").keepers,
                                 [](const auto& entry) { return entry.second.ranks() == Ranks::kRunning; });
    });
    exit_ranks("n1", code);
  }
  run_until_state(pb::FAILED);
  EXPECT_EQ(job().reason(), "2 of 4 tasks done, 2 failed (1-2)");
  EXPECT_EQ(job().exit_code(), 8);
  EXPECT_EQ(describe(task(1, 0)).job().restarts(), 1U);
  EXPECT_EQ(describe(task(1, 2)).job().exit_code(), 9);
  EXPECT_EQ(store_.specs_size(), 0);
}

TEST_F(Arrays, EachTaskRunsOnceAcrossRestartsOfTheWatcher) {
  start(2);
  queue({.ranks_per_node = 1, .work = 30ms, .tasks = 50});
  const auto follower = queue({.work = 1ms, .after = {1}});
  while (state_of(follower) != pb::DONE && !HasFailure()) {
    start_watcher();
    run_for(70ms);
  }
  EXPECT_EQ(job().reason(), "50 of 50 tasks done");
  EXPECT_EQ(node("n1").keepers_started + node("n2").keepers_started, 51);
}

TEST_F(Arrays, CancelTakesOneTaskBegunOrNotOrTheWholeArray) {
  start(1);
  queue({.tasks = 5});
  control(ArrayControl::CANCEL, task(1, 1));
  EXPECT_THAT(control(ArrayControl::CANCEL, task(1, 1)).message(), HasSubstr("already ended"));
  control(ArrayControl::CANCEL, task(1, 0));
  run_until([&] { return state_of(task(1, 2)) == pb::RUNNING; });
  EXPECT_EQ(job().reason(), "0 of 5 tasks done, 2 cancelled, 1 running, 2 waiting");
  exit_ranks("n1", 0);
  run_for(50ms);
  control(ArrayControl::CANCEL);
  run_until_state(pb::CANCELLED);
  EXPECT_EQ(job().reason(), "a user cancelled it; 1 of 5 tasks done, 4 cancelled");
  EXPECT_EQ(state_of(task(1, 4)), pb::CANCELLED);
}

TEST_F(Arrays, APauseFreezesTheTasksAndBeginsNoMore) {
  start(2);
  const auto other = queue({});
  const auto array = queue({.tasks = 3});
  control(ArrayControl::PAUSE, array);
  control(ArrayControl::CANCEL, other);
  run_for(1s);
  EXPECT_EQ(ranks_on("n2", task(array, 0)), Ranks::kFrozen);
  EXPECT_EQ(state_of(task(array, 1)), pb::QUEUED);
  control(ArrayControl::RESUME, array);
  run_for(50ms);
  EXPECT_EQ(ranks_on("n2", task(array, 0)), Ranks::kRunning);
  EXPECT_EQ(ranks_on("n1", task(array, 1)), Ranks::kRunning);
}

TEST_F(Arrays, AClientHearsOfEachTaskOnceAndTheHistoryOnlyOfTheArray) {
  start(2);
  queue({.ranks_per_node = 1, .work = 1ms, .tasks = 600});
  run_until_state(pb::DONE);
  pb::Request request;
  request.mutable_get_job()->set_job(1);
  request.mutable_get_job()->set_with_tasks(true);
  std::multiset<std::uint64_t> seen;
  while (request.get_job().seen_revision() != job().revision() && !HasFailure()) {
    const pb::Reply page = ask(request);
    EXPECT_LE(page.tasks_size(), 256);
    EXPECT_EQ(page.events_size(), 2);
    for (const pb::JobView& each : page.tasks()) seen.insert(each.id());
    request.mutable_get_job()->set_seen_revision(page.tasks_through());
  }
  EXPECT_EQ(seen.size(), 600U);
  EXPECT_EQ(std::set(seen.begin(), seen.end()).size(), 600U);
}

TEST_F(Arrays, ATaskThatHasNotBegunIsStillItsOwners) {
  start(1);
  queue({.user = "ann", .tasks = 3});
  client_ = connect(UserIdentity{"bob", {}}.text());
  EXPECT_THAT(control(ArrayControl::CANCEL, task(1, 2)).message(), HasSubstr("job 1.2 belongs to ann"));
}

TEST(EndedJobs, ASweepPushesOutNeitherOtherJobsNorItsFailedTasks) {
  Agenda agenda({});
  Effects effects;
  Journal journal(agenda, effects, {});
  EndedJobs ended(journal);
  const auto end = [&](JobId id, pb::JobState state) {
    pb::JobRecord record;
    record.mutable_view()->set_id(raw(id));
    record.mutable_view()->set_revision(raw(id));
    record.mutable_view()->set_state(state);
    ended.add(record);
    ended.forget_oldest([](JobId /*any*/) { return false; });
  };
  end(JobId{1}, pb::DONE);
  for (std::uint32_t index = 0; index < EndedJobs::kKeptTasks + 2; ++index)
    end(task_id(JobId{2}, index), index == 0 ? pb::FAILED : pb::DONE);
  EXPECT_NE(ended.find(JobId{1}), nullptr);
  EXPECT_NE(ended.find(task_id(JobId{2}, 0)), nullptr);
  EXPECT_EQ(ended.find(task_id(JobId{2}, 1)), nullptr);
  EXPECT_EQ(ended.tasks_after(JobId{2}, 0, SIZE_MAX).size(), EndedJobs::kKeptTasks + 1);
}

}  // namespace
}  // namespace sc::test
