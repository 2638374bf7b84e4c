// Tests that a rank for which its peers keep waiting is named, and that a job which is only uneven is not.
#include "tests/cluster/fixture.hpp"

namespace sc::test {
namespace {

// Each step ends in a barrier over TCP. The arguments are how long each rank's step takes, by rank and step.
constexpr const char* kLockstep = R"(import os, socket, sys, time
rank, size = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
address = (os.environ["MASTER_ADDR"], int(os.environ["MASTER_PORT"]))
peers = []
if rank == 0:
    server = socket.create_server(("", address[1]))
    peers = [server.accept()[0] for _ in range(size - 1)]
while not peers:
    try:
        peers = [socket.create_connection(address)]
    except OSError:
        time.sleep(0.05)
for step in range(10**9):
    time.sleep(eval(sys.argv[1]))
    for turn in ("recv", "send") if rank == 0 else ("send", "recv"):
        for peer in peers:
            peer.recv(1) if turn == "recv" else peer.send(b".")
)";

class Straggler : public ClusterTest {};

TEST_F(Straggler, OnlyTheSteadilySlowRankIsNamedAndNothingIsDoneAboutIt) {
  const Cluster cluster({.nodes = 3, .slots = 4, .watch = {R"(straggler_after = "4s")"}});
  write_file("lockstep.py", kLockstep);
  const auto submit = [&](std::string_view step_time) {
    return cluster.submit("-N 3", fmt::format("/usr/bin/python3 lockstep.py '{}'", step_time));
  };
  const int taking_turns = submit("0.1 if step % 3 == rank else 0.02");
  const int idle_peers = submit("1000 if rank == 0 else 0");
  const int independent =
      cluster.submit("-N 3", "if [ $RANK = 0 ]; then stay_put spinning; else stay_put napping; fi");
  for (const int id : {taking_turns, idle_peers, independent}) cluster.await_job(id, "running");
  const int slow = submit("0.15 if rank == 1 else 0.03");

  EXPECT_THAT(cluster.await_event("job.straggler").message,
              HasSubstr(fmt::format(
                  "job {} is held back by rank 1 on n2: for 4.0 s, it waited for others at most", slow)));
  EXPECT_THAT(cluster.score("why {}", slow), prints(HasSubstr("Slower than its peers:")));
  EXPECT_THAT(cluster.events("job.straggler"), SizeIs(1));
  EXPECT_EQ(cluster.job(slow).state, "running");
}

}  // namespace
}  // namespace sc::test
