// Tests what followers, subscribers and notify_command get while the leading watcher's box dies.
#include "libbase/config/config.hpp"
#include "tests/cluster/fixture.hpp"
#include "tests/cluster/harness/box_faults.hpp"

namespace sc::test {
namespace {

class StandbyViews : public ClusterTest {
 protected:
  // Waits until the scbcast on this box has a status that it asked for after this call began.
  static void await_fresh_status(const Cluster& cluster, const std::string& box) {
    const Host& host = cluster.host(box);
    await("scbcast to serve HTTP", [&] { return static_cast<bool>(host.connect(host, kHttpPort)); });
    Process reader = cluster.spawn(box, "curl -sN --noproxy * http://localhost:9905/api/events");
    reader.await_out(R"("stale":false)");
    reader.kill();
  }

  // Returns the numbers of the events, without those of snapshots.
  static std::vector<std::uint64_t> numbers_of(const std::vector<Event>& events) {
    std::vector<std::uint64_t> numbers;
    for (const Event& event : events) {
      if (contains(event.type, ".")) numbers.push_back(event.seq);
    }
    return numbers;
  }

  static void expect_consecutive(const std::vector<Event>& events) {
    const auto numbers = numbers_of(events);
    for (std::size_t index = 1; index < numbers.size(); ++index)
      EXPECT_EQ(numbers[index], numbers[index - 1] + 1);
    EXPECT_THAT(types_of(events), AllOf(Contains("watcher.elected"), Not(Contains("gap"))));
  }
};

TEST_F(StandbyViews, FollowersMissNothingAndRepeatNothingAndAllEndWithAShutdown) {
  Cluster cluster({.watchers = 3, .timeout = "2s"});
  cluster.start_broadcast();
  await_fresh_status(cluster, "head");
  const std::string leader = cluster.await_leader();
  const std::string survivor = watchers_but(cluster, leader).substr(0, 2);
  Process subscriber = cluster.subscribe();
  Process events = cluster.spawn("head", "score events --follow --json");
  Process attached =
      cluster.start_run("--restart 1 -w " + survivor,
                        "if test $SCORE_RESTART_COUNT = 0; then seq 1 3; gate fail; exit 1; fi; seq 4 6");
  attached.await_out("3\n");
  Process logs = cluster.spawn("head", "score logs 1 --follow");
  logs.await_out("3\n");
  subscriber.await_out("snapshot");
  events.await_out("job.started");

  // The rank fails while no watcher leads, so it is the successor that restarts the job.
  cluster.host(leader).power_off();
  touch("fail");
  for (Process* follower : {&attached, &logs}) {
    const Outcome outcome = follower->wait();
    EXPECT_THAT(outcome, prints(sequence(6)));
    EXPECT_THAT(lines(outcome.err), Contains(HasSubstr("job 1 restarted")).Times(1));
  }
  cluster.await_event("watcher.lost");
  EXPECT_THAT(cluster.score("top"),
              prints(AllOf(HasSubstr(leader + " (lost)"), HasSubstr("one more failure"))));

  EXPECT_THAT(cluster.score("shutdown --yes"), exits(0));
  EXPECT_THAT(cluster.daemon("scbcast").wait(), exits(0));
  for (Process* reader : {&events, &subscriber}) {
    EXPECT_THAT(reader->wait(), prints(HasSubstr("cluster.shutdown")));
    expect_consecutive(parse_events(reader->out()));
  }
}

TEST_F(StandbyViews, EachAlertComesOnceThoughItsSenderDiesWithTheLeader) {
  Cluster cluster({.watchers = 3, .timeout = "2s", .start = false});
  install_script("page", "test -e hang-$(hostname) && { echo yes > hung; exec sleep 600; }; cat >> alerts");
  write_file("cluster.toml", contents("cluster.toml") + R"([bcast]
notify_command = ["page"]
notify_events = ["node.drained", "node.undrained", "watcher.lost"]
notify_timeout = "1h"
notify_interval = "100ms"
)");
  cluster.start_all();
  const std::string leader = cluster.await_leader();
  const Words others = words(replace_all(watchers_but(cluster, leader), ",", " "));
  // The first to ask gets the duty.
  const Words boxes = Words{leader} + others;
  for (const std::string& box : boxes) {
    cluster.start_daemon("scbcast@" + box);
    await_fresh_status(cluster, box);
  }
  ASSERT_THAT(cluster.score("drain n1 --reason fan"), exits(0));
  await_text("alerts", "node.drained");
  touch("hang-" + leader);
  ASSERT_THAT(cluster.score("undrain n1"), exits(0));
  await_text("hung", "yes");
  for (const std::string& box : boxes) await_fresh_status(cluster, box);

  cluster.host(leader).power_off();
  await_text("alerts", "one more failure would be too many");
  for (const std::string& box : others) await_fresh_status(cluster, box);
  std::vector<Event> alerts = parse_events(contents("alerts"));
  // On a slow machine, the takeover can last long enough for an scbcast to report that too.
  std::erase_if(alerts, [](const Event& alert) { return alert.seq == 0; });
  EXPECT_THAT(types_of(alerts), ElementsAre("node.drained", "node.undrained", "watcher.lost"));

  // With a second box gone no watcher leads, and the last scbcast says so by itself.
  const std::string second = cluster.await_leader();
  const std::string last = others[0] == second ? others[1] : others[0];
  const Process events = cluster.spawn("head", "score events --follow");
  events.await_out("watcher.lost");
  cluster.host(second).power_off();
  const auto explains = AllOf(HasSubstr("no watcher leads"), HasSubstr(last + " stands by"),
                              HasSubstr(second + " is out of reach"), HasSubstr("score up --recover"));
  EXPECT_THAT(cluster.score("status"), exits(1, explains));
  await_text("alerts", fmt::format("scbcast on {} gets no status", last));
  events.await_err("\n");
  EXPECT_THAT(events.err(), explains);
}

}  // namespace
}  // namespace sc::test
