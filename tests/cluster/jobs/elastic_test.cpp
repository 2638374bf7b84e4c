// Tests jobs that shrink and grow, and jobs that have no other node to go to.
#include "tests/cluster/fixture.hpp"

namespace sc::test {
namespace {

class ElasticJob : public ClusterTest {};
class UnleasedJob : public ClusterTest {};

TEST_F(ElasticJob, EveryAttemptGetsItsOwnSizeAndAllItsOutputArrives) {
  Cluster cluster;
  Process job = cluster.start_run("-N 2:3 --ranks-per-node 2 --grow-after 100ms",
                                  "[ $LOCAL_RANK = 0 ] || echo $SCORE_RESTART_COUNT $SCORE_NODE "
                                  "$RANK/$WORLD_SIZE $GROUP_RANK/$GROUP_WORLD_SIZE; "
                                  "gate finish");
  const auto await_lines = [&](std::size_t count) {
    await("output", [&] { return lines(job.out()).size() == count; });
  };
  await_lines(3);
  cluster.host("n1").power_off();
  await_lines(5);
  EXPECT_THAT(cluster.score("why 1"),
              prints(AllOf(HasSubstr("on 2 of up to 3 nodes"), HasSubstr("n1 was lost"))));
  cluster.boot("n1");
  await_lines(8);
  touch("finish");
  EXPECT_THAT(job.wait(), prints_lines({"0 n1 1/6 0/3", "0 n2 3/6 1/3", "0 n3 5/6 2/3", "1 n2 1/4 0/2",
                                        "1 n3 3/4 1/2", "2 n2 1/6 0/3", "2 n3 3/6 1/3", "2 n1 5/6 2/3"}));
  EXPECT_EQ(cluster.job(1).restarts, 1);
}

TEST_F(ElasticJob, TakesWhatItsHostsAllow) {
  const Cluster cluster;
  const std::string script = "echo $WORLD_SIZE";
  EXPECT_THAT(cluster.run("-N 1:8 -w n1,n3", script), prints("2\n2\n"));
  EXPECT_THAT(cluster.run("-N 1:2 -H n1,n2,n3", script), prints("2\n2\n"));
  EXPECT_THAT(cluster.run("-N 1:4 --local 2 --ranks-per-node 2", script), prints("4\n4\n4\n4\n"));
  EXPECT_THAT(cluster.run("-N 2:4 --dry-run", script),
              prints(AllOf(HasSubstr("n3: rank 2"), HasSubstr("2 to 4"))));
  EXPECT_THAT(cluster.run("-N 4:5", script), exits(Not(0), HasSubstr("can never fit")));
}

TEST_F(UnleasedJob, ItsSuccessorWaitsForTheOwnersWordWhileItsRanksMayRun) {
  Cluster cluster({.nodes = 2, .watch = {R"(patience = "100ms")"}});
  const Journal journal;
  const int job = cluster.submit("-N 2 --restart 1", journal.script());
  journal.await_writers(0, 2);
  EXPECT_THAT(cluster.score("drain n2 --dead"), exits(1, HasSubstr("n2 is not dead")));

  cluster.host("n2").cut_off();
  cluster.await_job(job, "queued");
  journal.await_progress(0, 1, 300ms);
  EXPECT_THAT(replace_all(cluster.score("why {}", job).out, "\n", " "), HasSubstr("`score drain n2 --dead`"));
  cluster.host("n2").power_off();
  EXPECT_THAT(cluster.score("drain n2 --dead"), exits(0));
  EXPECT_THAT(cluster.job(job).reason, AllOf(HasSubstr("n2 is drained"), Not(HasSubstr("may still run"))));

  cluster.boot("n2");
  EXPECT_THAT(cluster.score("undrain n2"), exits(0));
  journal.await_writers(1, 2);
  EXPECT_THAT(journal.overlaps(), IsEmpty());
}

TEST_F(UnleasedJob, AWipedStateFolderDoesNotStartTheNextAttemptBesideTheOld) {
  Cluster cluster({.nodes = 2, .watch = {R"(patience = "2s")"}});
  const Journal journal;
  cluster.submit("-N 2 --restart 1", journal.script());
  journal.await_writers(0, 2);
  cluster.daemon("n2").kill();
  remove_tree("state/scored-n2");
  cluster.start_daemon("n2");
  journal.await_progress(1, 2, 100ms);
  EXPECT_THAT(journal.overlaps(), IsEmpty());
}

TEST_F(UnleasedJob, TakesALeaseWhenTheConfigGainsANode) {
  Cluster cluster({.nodes = 2});
  const Journal journal;
  cluster.submit("-N 2 --restart 1", journal.script());
  journal.await_writers(0, 2);
  write_file("cluster.toml", contents("cluster.toml") + join(absent_spare().at("n1"), "\n") + "\n");
  cluster.daemon("scwatch").signal(SIGHUP);
  cluster.daemon("scwatch").await_err("all its nodes have taken the lease");
  cluster.daemon("n1").kill();
  cluster.daemon("scwatch").kill();
  journal.await_silence();
}

}  // namespace
}  // namespace sc::test
