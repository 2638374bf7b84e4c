// Tests the flight records of real daemons, as `score why --trace` merges them, and the formats of the log.
#include <nlohmann/json.hpp>

#include "tests/cluster/fixture.hpp"

namespace sc::test {
namespace {

using nlohmann::json;

class Flight : public ClusterTest {};

struct Track {
  std::string label;
  Words names;
  std::vector<std::int64_t> times;

  std::int64_t time_of(std::string_view part) const {
    const auto found = std::ranges::find_if(names, [&](const auto& name) { return contains(name, part); });
    return times.at(static_cast<std::size_t>(found - names.begin()));
  }
};

// Reads the trace, and returns each process's track by the process's name.
std::map<std::string, Track> read_trace() {
  std::map<std::string, Track> tracks;
  std::map<int, Track*> by_id;
  const json trace = json::parse(contents("trace.json"));
  for (const json& event : trace.at("traceEvents")) {
    const std::string name = event.at("name");
    Track*& track = by_id[event.at("pid").get<int>()];
    if (name == "process_name") track = &tracks[event.at("args").at("name").get<std::string>()];
    if (name == "process_labels") track->label = event.at("args").at("labels");
    track->names.push_back(name);
    track->times.push_back(event.at("ts"));
  }
  return tracks;
}

TEST_F(Flight, ATraceHasEveryDaemonOnOneClockAndNoSecret) {
  Cluster cluster({.nodes = 2, .start = false});
  for (const char* name : {"scwatch", "n1"}) cluster.start_daemon(name);
  const Process day_ahead = cluster.spawn("n2", "unshare --time --boottime 86400 --fork scored");
  cluster.await_all_up();
  cluster.start_broadcast();
  ASSERT_THAT(cluster.spawn("head", "env TOKEN=hunter2 score run -w n2 --name a\"b\\\xff -- true").wait(),
              exits(0));
  await("scbcast's record", [&] {
    return cluster.score("why --trace trace.json").code == 0 && read_trace().contains("scbcast head");
  });

  const auto tracks = read_trace();
  const Track& watcher = tracks.at("scwatch head");
  const Track& node = tracks.at("scored n2");
  EXPECT_THAT(watcher.names, Contains("commit"));
  EXPECT_THAT(node.names, AllOf(Contains(HasSubstr("heartbeat")), Not(Contains(HasSubstr("unfinished")))));
  EXPECT_THAT(node.label, HasSubstr("watcher's clock"));
  EXPECT_LT(std::abs(node.time_of("job 1: starting") - watcher.time_of("job 1 started")), 30'000'000);
  for (const char* file : {"trace.json", "state/scwatch/flight", "state/scored-n2/flight"})
    EXPECT_FALSE(contains(contents(file), "hunter2") ||
                 contains(contents(file), trim(contents("cluster.key"))));

  EXPECT_THAT(cluster.score("why 1 --trace trace.json"), prints(HasSubstr("done")));
  EXPECT_THAT(read_trace().at("job 1").names, Contains("attempt 1"));
  EXPECT_FALSE(read_trace().contains("scored n1"));
  EXPECT_THAT(cluster.score("why --trace no/such/file"), exits(1, HasSubstr("no/such/file")));
}

TEST_F(Flight, HungDeadAndRestartedDaemonsAreReadAndAMissingOneIsNamed) {
  Cluster cluster({.nodes = 4});
  for (const auto& node : cluster.nodes())
    await_text("state/scored-" + node + "/flight", "connected to the watcher");
  // With n1's saved copy removed, its record can come only from its memory.
  cluster.daemon("n1").signal(SIGSTOP);
  remove_tree("state/scored-n1/flight");
  for (const char* node : {"n2", "n3", "n4"}) cluster.daemon(node).kill();
  remove_tree("state/scored-n4/flight");
  for (const auto& node : cluster.nodes()) cluster.await_node(node, "lost");
  cluster.start_daemon("n3");
  cluster.await_node("n3", "up");
  await_text("state/scored-n3/flight.previous", "connected");

  EXPECT_THAT(
      cluster.score("why --trace trace.json"),
      exits(0, AllOf(HasSubstr("n[1-2]: the daemon does not answer"), HasSubstr("n4: the record is missing"))));
  const auto tracks = read_trace();
  for (const char* name : {"scored n1", "scored n2", "scored n3", "scored n3 (previous run)"})
    EXPECT_THAT(tracks.at(name).names, Contains(HasSubstr("connected to the watcher"))) << name;
}

TEST_F(Flight, ADeadWatchersRecordIsReadToo) {
  Cluster cluster({.nodes = 1});
  await_text("state/scwatch/flight", "n1 is up");
  cluster.daemon("scwatch").kill();
  EXPECT_THAT(cluster.score("why --trace trace.json"),
              exits(0, HasSubstr("n1: placed by the host's own wall clock")));
  EXPECT_THAT(read_trace().at("scwatch head").names, Contains(HasSubstr("n1 is up")));
}

TEST_F(Flight, AfterATakeoverEachWatcherIsReadOrNamedAsMissing) {
  Cluster cluster({.watchers = 3, .timeout = "2s"});
  const std::string first = cluster.await_leader();
  cluster.daemon("scwatch@" + first).signal(SIGSTOP);
  const std::string second = cluster.await_leader(first);
  ASSERT_THAT(cluster.score("why --trace trace.json"), exits(0));
  const auto tracks = read_trace();
  for (const std::string& box : cluster.watchers()) ASSERT_TRUE(tracks.contains("scwatch " + box)) << box;
  EXPECT_THAT(tracks.at("scwatch " + first).names, Contains(HasSubstr(first + " leads")));

  cluster.host(first).power_off();
  EXPECT_THAT(cluster.spawn(second, "score why --trace trace.json").wait(),
              exits(0, HasSubstr(fmt::format("scwatch@{}: the record is missing", first))));
}

TEST_F(Flight, AFullDiskCostsOnlyTheSavedCopy) {
  Cluster cluster({.nodes = 1, .start = false});
  cluster.start_daemon("scwatch");
  // The file system has room for one page, and the state folder's id takes that.
  write_file("fill", R"(mkdir -p state/scored-n1; mount -t tmpfs -o size=4k,mode=700 tmpfs state/scored-n1
echo 1 > state/scored-n1/id; exec scored)");
  const Process daemon = cluster.spawn("n1", "sh fill");
  daemon.await_err("the flight record is kept in memory only");
  cluster.await_node("n1", "unstable");
  EXPECT_THAT(cluster.score("why --trace trace.json"), exits(0));
  EXPECT_THAT(read_trace().at("scored n1").names, Contains(HasSubstr("No space left")));
}

TEST_F(Flight, ASaveThatNeverEndsHoldsUpNeitherJobsNorTheExit) {
  Cluster cluster({.nodes = 1, .start = false});
  must_run({"sh", "-c", "mkdir -p state/scored-n1 && mkfifo state/scored-n1/flight"});
  cluster.start_all();
  EXPECT_THAT(cluster.run("-N 1", "true"), exits(0));
  EXPECT_THAT(cluster.score("why --trace trace.json"), exits(0));
  EXPECT_THAT(read_trace().at("scored n1").names, Contains(HasSubstr("job 1: starting")));
  cluster.daemon("n1").signal(SIGTERM);
  EXPECT_THAT(cluster.daemon("n1").wait(), exits(0));
}

TEST_F(Flight, TheLogCanBeJsonAndIsRotated) {
  Cluster cluster({.nodes = 1, .start = false});
  const Process watcher =
      cluster.spawn("head", "scwatch --log log --log-format json --log-size 1 --log-keep 50");
  cluster.start_daemon("n1");
  cluster.await_all_up();
  ASSERT_THAT(cluster.score("drain n1 --reason a\"b\\\x1b\xff"), exits(0));
  // With --log-size 1, each line is rotated into a file of its own.
  json line;
  await("the drain to be logged", [&] {
    for (const auto& file : list_folder(".")) {
      const std::string text = file == "log" || file.starts_with("log.") ? contents(file) : "";
      if (contains(text, "drained")) line = json::parse(text);
    }
    return !line.is_null();
  });
  EXPECT_EQ(line.at("program"), "scwatch");
  EXPECT_EQ(line.at("node"), "n1");
  EXPECT_THAT(line.at("message").get<std::string>(), HasSubstr(R"(a"b\\x1b\xff)"));
  EXPECT_TRUE(json::parse(contents("log.2")).contains("time"));
  for (const char* bad : {"--log-format xml", "--log-size big", "--log-keep 0"})
    EXPECT_THAT(run(words("scwatch") + words(bad)), exits(2, HasSubstr(words(bad).front())));
}

}  // namespace
}  // namespace sc::test
