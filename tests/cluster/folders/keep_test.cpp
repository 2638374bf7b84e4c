// Tests --keep, `score keep` and `score fetch`, on hosts that share no folder.
#include "tests/cluster/folders/folders_fixture.hpp"

namespace sc::test {
namespace {

using Keep = FoldersTest;

TEST_F(Keep, AnAttachedJobBringsBackTheUnionAndOverwritesNothingWithoutACopy) {
  start({.nodes = 2});
  shell("head",
        "mkdir -p out ../elsewhere; echo mine > out/0; echo only > out/own; echo n2 > out/1; "
        "ln -s $TEST/elsewhere out/deep");
  const Outcome outcome =
      run_job("-N 2 --keep out --keep more/logs",
              "echo $SCORE_NODE | tee out/$RANK more/logs/$RANK > out/same; mkdir out/deep; "
              "touch out/deep/$RANK; touch -d 200$RANK-01-01 out/same");
  EXPECT_THAT(outcome, exits(0, AllOf(HasSubstr("replace 2 files"), HasSubstr("n1 wrote files"))));
  EXPECT_EQ(shell("head", "cat out/0 out/1 out/own out/same more/logs/?; ls -A out/deep"),
            "n1\nn2\nonly\nn2\nn1\nn2\n0\n1\n");
  EXPECT_EQ(shell("head", "cd out.score-aside; cat job-1/0 job-1-from-n1/same; ls job-1"),
            "mine\nn1\n0\ndeep\n");
  EXPECT_THAT(list_folder("elsewhere"), IsEmpty());
  EXPECT_EQ(must_run(words("find disks -name .score-*")), "");
  EXPECT_THAT(cluster().score("status"), prints(Not(HasSubstr("score fetch"))));
}

TEST_F(Keep, AJobResumesFromItsLastGenerationWhenTheLeadingBoxThatSubmittedItDies) {
  start({.watchers = 3});
  const std::string box = cluster().await_leader();
  shell(box, R"(echo 'if [ $SCORE_RESTART_COUNT = 0 ]; then
  echo whole > out/$SCORE_NODE; gate $TEST/save; exec 3> out/$SCORE_NODE; echo half >&3; touch $TEST/torn-$RANK; sleep 600
fi; cat out/* > $TEST/resumed-$RANK' > job)");
  ASSERT_THAT(
      in_project(cluster(), box, words("score run --detach -N 2:3 --restart always --send --keep out sh job"))
          .wait(),
      prints("1\n"));
  await_files(1, {"out/n1:whole", "out/n2:whole", "out/n3:whole"});
  const int generation = cluster().job(1).generation;
  EXPECT_THAT(cluster().score("status"), prints(ContainsRegex(fmt::format("1 +out +{} +[0-9]", generation))));
  touch("save");
  for (const char* rank : {"0", "1", "2"}) await_file(std::string("torn-") + rank);
  cluster().host(box).power_off();

  cluster().await_job(1, "done");
  EXPECT_EQ(contents("resumed-0"), "whole\nwhole\nwhole\n");
  EXPECT_EQ(contents("resumed-1"), "whole\nwhole\nwhole\n");
  EXPECT_THAT(cluster().score("why 1"),
              prints(HasSubstr(fmt::format("Attempt 2 started from generation {}", generation))));
  EXPECT_EQ(must_run({"sh", "-c", "cat disks/*/copies/*/*/*/aside/job-1-attempt-2/out/*"}), "half\nhalf\n");
  EXPECT_THAT(cluster().score("status"), prints(HasSubstr("waits for `score fetch 1`")));
  EXPECT_THAT(generation_of(1), SizeIs(3));
  EXPECT_THAT(cluster().score("status"), prints(Not(HasSubstr("score fetch"))));
}

TEST_F(Keep, AGrowingLogHoldsNothingBackAndAnOpenCheckpointOnAnyNodeDoes) {
  start({.nodes = 2});
  const int job = submit("-N 2 --keep out", R"(if [ $RANK = 0 ]; then
  (while :; do echo step; sleep 0.02; done > out/train.log) &
  (while :; do echo step >> out/log.txt; sleep 0.02; done) &
  echo one > out/shard0; gate $TEST/save; echo two > out/shard0; touch $TEST/saved; sleep 600
fi
echo one > out/shard1; gate $TEST/open; exec 3> out/shard1; printf tw >&3; touch $TEST/save
gate $TEST/close; echo o >&3; exec 3>&-; sleep 600)");
  const Words first{"out/log.txt:step", "out/shard0:one", "out/shard1:one", "out/train.log:step"};
  await_files(job, first);
  touch("open");
  // The report shows that the folder has been looked at again and again meanwhile.
  await(
      "the trouble to be reported", [&] { return !cluster().job(job).folder_trouble.empty(); }, 3 * kDeadline);
  EXPECT_THAT(cluster().await_event("job.keep_failed").message,
              AllOf(HasSubstr("on n2"), HasSubstr("never quiet"), HasSubstr("out/shard1")));
  EXPECT_EQ(generation_of(job), first);
  touch("close");
  await_files(job, {"out/log.txt:step", "out/shard0:two", "out/shard1:two", "out/train.log:step"});
  cluster().await_status("the trouble to end",
                         [&](const Status& status) { return status.job(job).folder_trouble.empty(); });
}

TEST_F(Keep, WhatOneNodeDeletesLeavesTheNextGenerationAndOnlyTwoAreStored) {
  start({.nodes = 2});
  const int job = submit("-N 2 --restart 1 --keep out", R"([ $RANK = 0 ] || exec sleep 600
if [ $SCORE_RESTART_COUNT = 0 ]; then echo a > out/1; score keep; exit 1; fi
for step in 2 3 4 5; do echo a > out/$step; rm out/$((step - 1)); score keep; done; touch $TEST/rotated; sleep 600)");
  await_file("rotated");
  EXPECT_EQ(contents(project_on("n2") / "out/1"), "a\n");
  EXPECT_THAT(generation_of(job), ElementsAre("out/5:a"));
  EXPECT_THAT(generation_of(job, "--previous"), ElementsAre("out/4:a"));
  await("older parts to go",
        [] { return lines(must_run({"sh", "-c", "ls -d disks/*/copies/*/*/*/parts/*"})).size() == 8; });
}

TEST_F(Keep, ScoreKeepTakesAFolderThatIsNeverQuietAndReturnsOnceItIsSafe) {
  start({.nodes = 2});
  const int job = submit("-w n1 --keep out",
                         "exec 3> out/database; echo one >&3; score keep && touch $TEST/kept; exec sleep 600");
  await_file("kept");
  cluster().host("n1").power_off();
  EXPECT_THAT(generation_of(job), ElementsAre("out/database:one"));
  EXPECT_THAT(run_job("-w n2", "score keep"), exits(2, HasSubstr("run it with --keep")));
  EXPECT_THAT(cluster().score("keep"), exits(2, HasSubstr("is for a rank")));
}

TEST_F(Keep, ATornFirstSaveIsMovedAsideAndTheUsersOwnFilesStay) {
  start({.nodes = 1});
  shell("n1", "mkdir out; echo seed > out/seed");
  EXPECT_THAT(run_job("--restart 1 --keep out",
                      "[ $SCORE_RESTART_COUNT = 1 ] || { echo half > out/model; exit 1; }; ls out"),
              AllOf(prints("seed\n"), exits(0, HasSubstr("out.score-aside/job-1-attempt-2"))));
  EXPECT_EQ(contents(project_on("n1") / "out.score-aside/job-1-attempt-2/model"), "half\n");
}

TEST_F(Keep, WhatARankSavesOnTheStopSignalIsKeptButNotASaveThatTheSignalCutShort) {
  start({.nodes = 2});
  const int saves = submit("-w n1 --keep out",
                           "trap 'echo last > out/model; exit 0' TERM; (touch $TEST/ready; exec gate never)");
  const int tears = submit("-w n2 --keep out",
                           "trap 'exit 0' TERM; echo whole > out/model; score keep; "
                           "exec 3> out/model; echo half >&3; (touch $TEST/torn; exec gate never)");
  await_file("ready");
  await_file("torn");
  for (const int job : {saves, tears}) {
    ASSERT_THAT(cluster().score("cancel {}", job), exits(0));
    cluster().await_job(job, "cancelled");
  }
  EXPECT_THAT(generation_of(saves), ElementsAre("out/model:last"));
  EXPECT_THAT(generation_of(tears), ElementsAre("out/model:whole"));
}

TEST_F(Keep, AFolderThatAllNodesSeeIsLeftAlone) {
  start({.nodes = 2});
  const std::string shared = std::filesystem::absolute("shared");
  const std::string script =
      "ls -A $TEST/shared | grep probe; echo $RANK | tee out/$RANK > $TEST/shared/$RANK; score keep";
  EXPECT_THAT(run_job("-N 2 --keep out --keep " + shared, script), prints(""));
  EXPECT_THAT(list_folder("shared"), UnorderedElementsAre("0", "1"));
  EXPECT_THAT(cluster().score("fetch 1 --to fetched"), exits(0, HasSubstr("shared has no copies")));
  EXPECT_THAT(list_folder("fetched"), ElementsAre("out"));

  const int job =
      submit("-N 2 --restart 1 --keep " + shared,
             "touch $TEST/shared/new$SCORE_RESTART_COUNT; score keep; [ $SCORE_RESTART_COUNT = 1 ]");
  EXPECT_EQ(cluster().await_job(job, "done").generation, 0);
  EXPECT_THAT(list_folder("shared"), UnorderedElementsAre("0", "1", "new0", "new1"));
  EXPECT_THAT(cluster().score("fetch {}", job), exits(1, HasSubstr("all its nodes see " + shared)));
}

TEST_F(Keep, AnAttemptDoesNotStartWhereASharedFolderIsNotMounted) {
  prepare();
  std::filesystem::create_directory("shared");
  cluster().host("n3").add_own_folder("shared");
  cluster().start_all();
  const int job = submit("-N 2 --restart 1 --keep " + std::filesystem::absolute("shared").native(),
                         "touch $TEST/started-$SCORE_NODE; exec sleep 600");
  await_file("started-n2");
  cluster().host("n2").power_off();
  EXPECT_THAT(cluster().await_job(job, "failed").reason, HasSubstr("n[1,3] do not; mount it"));
  EXPECT_FALSE(std::filesystem::exists("started-n3"));
}

TEST_F(Keep, TheCopyOfALastSaveMayOutlastTheGrace) {
  start({.nodes = 2});
  const int job = submit("-w n1 --stop-grace 1s --keep out",
                         "trap 'echo last > out/model; exit 0' TERM; (touch $TEST/ready; exec gate never)");
  await_file("ready");
  // The copy now takes as long as it takes to give the partner up.
  cluster().host("n2").power_off();
  ASSERT_THAT(cluster().score("cancel {}", job), exits(0));
  cluster().await_job(job, "cancelled");
  EXPECT_THAT(generation_of(job), ElementsAre("out/model:last"));
  EXPECT_THAT(cluster().score("logs {}", job), exits(0, HasSubstr("have one copy")));
}

TEST_F(Keep, AFullDiskIsReportedWhileTheJobRunsAndTheCopyFollowsOnceThereIsRoom) {
  prepare({.nodes = 2});
  must_run(cluster().host("n2").command(words("mount -t tmpfs -o size=8M,mode=755 tmpfs copies")));
  cluster().start_all();
  shell("n2", "head -c 6M /dev/zero > ../copies/filler");
  const int job =
      submit("-w n1 --keep out", "head -c 4M /dev/urandom > out/model; score keep 2> $TEST/said; sleep 600");
  EXPECT_THAT(cluster().await_event("job.keep_failed").message, ContainsRegex("n2: .*(nearly full|No space)"));
  await_text("said", "no generation was made");
  EXPECT_THAT(cluster().score("status"), prints(HasSubstr("no other host takes the copy")));
  EXPECT_THAT(cluster().score("fetch {}", job), exits(1, HasSubstr("no generation yet")));
  shell("n2", "rm ../copies/filler");
  await_generation(cluster(), job);
}

TEST_F(Keep, ACopyThatWasLostWithItsNodeIsMadeAgainAndAJobWaitsForItsOnlyHolders) {
  start({.nodes = 5});
  const int job = submit("-N 1 --restart always --keep out",
                         "cat out/model >> $TEST/resumed || echo one > out/model; exec sleep 600");
  const int first = await_generation(cluster(), job);
  cluster().host("n2").power_off();
  await_generation(cluster(), job, first);
  cluster().boot("n2");
  cluster().await_all_up();
  cluster().host("n3").power_off();
  cluster().host("n1").power_off();
  cluster().await_status("the job to wait", [&](const Status& status) {
    return contains(status.job(job).reason, "is only on n[1,3]");
  });
  cluster().boot("n3");
  await_text("resumed", "one");
}

TEST_F(Keep, CopiesTakeTheCableAndFallBackWhenItIsPulled) {
  prepare({.nodes = 2, .node = {{"n1", {"links = []"}}, {"n2", {"links = []"}}}});
  cluster().host("n1").add_cable(cluster().host("n2"), "cable");
  cluster().start_all();
  const int job = submit("-w n1 --keep out",
                         "head -c 20M /dev/urandom > out/a; gate $TEST/more; echo b > out/b; sleep 600");
  const int first = await_generation(cluster(), job);
  EXPECT_GT(bytes_into("n2", "cable"), 20 * kMiB);
  EXPECT_LT(bytes_into("n2"), 2 * kMiB);
  cluster().host("n2").ip("link set cable down");
  touch("more");
  await_generation(cluster(), job, first);
}

TEST_F(Keep, CopiesAreReleasedOnlyOnceTheyHaveBeenFetched) {
  start({.nodes = 2});
  for (const char* folder : {"a", "b"})
    cluster().await_job(submit(fmt::format("-w n1 --keep {}", folder), fmt::format("touch {}/model", folder)),
                        "done");
  ASSERT_THAT(cluster().score("fetch 2 --to fetched"), exits(0));
  const auto count = [](const std::string& pattern) {
    return lines(run({"sh", "-c", "ls -d disks/n2/copies/*/*/" + pattern}).out).size();
  };
  await("one job's copies to be released", [&] { return count("*/released") == 1; }, 2 * kDeadline);
  must_run({"sh", "-c", "find disks/n2/copies -mindepth 3 -exec touch -d 2001-01-01 {} +"});
  await("them to be removed", [&] { return count("*") == 1; }, 2 * kDeadline);
  cluster().host("n1").power_off();
  EXPECT_THAT(cluster().score("fetch 1 --to fetched"), exits(0));
  EXPECT_TRUE(std::filesystem::exists("fetched/a/model"));
}

TEST_F(Keep, ResultsThatCannotBeBroughtBackFailTheCommandAndStayOnTheNodes) {
  start({.nodes = 2});
  must_run(cluster().host("head").command(words("mount -t tmpfs -o size=1M tmpfs project")));
  EXPECT_THAT(run_job("-w n1 --keep out", "head -c 2M /dev/urandom > out/model"),
              exits(125, AllOf(HasSubstr("No space left"), HasSubstr("score fetch 1"))));
  EXPECT_EQ(shell("head", "ls -A out"), "");
  EXPECT_THAT(cluster().score("fetch 1 --to fetched"), exits(0));
  EXPECT_EQ(contents("fetched/out/model"), contents(project_on("n1") / "out/model"));
}

}  // namespace
}  // namespace sc::test
