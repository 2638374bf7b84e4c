// Tests scbcast's HTTP routes, metrics and alerts, with curl and promtool.
#include "libbase/config/config.hpp"
#include "libbase/config/event_types.hpp"
#include "libbase/time/clock.hpp"
#include "tests/cluster/fixture.hpp"

namespace sc::test {
namespace {

using testing::StartsWith;

class Monitoring : public ClusterTest {};
class MonitoringFiles : public LoopbackTest {};

Path source(const char* path) { return Path(SCOREWATCH_SOURCE_DIR) / path; }

// Returns the promtool that scripts/test unpacks, or otherwise the system's. The result is empty if there is
// none.
std::string find_promtool() {
  const Outcome found = run({"sh", "-c", "command -v \"$0\" || command -v promtool", SCOREWATCH_PROMTOOL});
  return std::string(trim(found.out));
}

Process curl(const Cluster& cluster, std::string_view path, std::string_view options = "",
             int port = kHttpPort) {
  return cluster.spawn("head",
                       fmt::format("curl -sN --noproxy * {} http://localhost:{}{}", options, port, path));
}

std::string await_page(const Cluster& cluster, std::string_view path, std::string_view text,
                       int port = kHttpPort) {
  std::string page;
  await(fmt::format("{} to have {}", path, text), [&] {
    page = curl(cluster, path, "", port).wait().out;
    return contains(page, text);
  });
  return page;
}

double metric(const Cluster& cluster, std::string_view name) {
  const std::string start = fmt::format("scorewatch_{} ", name);
  for (const auto& line : lines(curl(cluster, "/metrics").wait().out)) {
    if (line.starts_with(start)) return std::stod(line.substr(start.size()));
  }
  throw std::runtime_error("there is no metric " + start);
}

void start_broadcast(Cluster& cluster, std::string_view settings = "") {
  write_file("cluster.toml", fmt::format("{}\n[bcast]\n{}\n", contents("cluster.toml"), settings));
  cluster.start_broadcast();
  await_page(cluster, "/healthz", "ok");
}

TEST_F(Monitoring, EventsResumeAfterARestartAndOnAnotherScbcast) {
  Cluster cluster({.nodes = 1});
  start_broadcast(cluster);
  const Process first = curl(cluster, "/api/events", "-D -");
  first.await_out("snapshot");
  ASSERT_THAT(cluster.score("drain n1 --reason fan"), exits(0));
  const std::uint64_t drained = cluster.await_event("node.drained").seq;
  first.await_out(fmt::format("\n\nid: {0}\ndata: {{\"seq\":{0},", drained));
  EXPECT_THAT(first.out(), HasSubstr("Content-Type: text/event-stream"));
  EXPECT_EQ(parse_status(curl(cluster, "/api/status").wait().out).node("n1").drained, "fan");

  cluster.daemon("scbcast").kill();
  ASSERT_THAT(cluster.score("undrain n1"), exits(0));
  cluster.start_broadcast();
  const Process other = cluster.spawn("head", "scbcast --listen 9914 --http localhost:9915");
  await_page(cluster, "/healthz", "ok", 9915);
  for (const int port : {int{kHttpPort}, 9915}) {
    const Process resumed = curl(cluster, "/api/events", fmt::format("-H Last-Event-ID:{}", drained), port);
    resumed.await_out("snapshot");
    EXPECT_THAT(resumed.out(),
                AllOf(StartsWith(fmt::format("id: {}\n", drained + 1)), HasSubstr("node.undrained")));
  }
  EXPECT_THAT(cluster.spawn("head", "scbcast --listen 9924").wait(), exits(1, ContainsRegex("9905.*--http")));
  EXPECT_THAT(cluster.spawn("head", "scbcast --http 99999").wait(),
              exits(2, HasSubstr("--http 99999 has a bad")));
}

TEST_F(Monitoring, ListensOnLoopbackUnlessToldOtherwise) {
  Cluster cluster({.nodes = 1});
  start_broadcast(cluster);
  EXPECT_FALSE(cluster.host("n1").connect(cluster.host("head"), kHttpPort));
  EXPECT_THAT(curl(cluster, "/", "-i").wait().out,
              AllOf(HasSubstr("text/html"), HasSubstr("default-src 'self'")));
  EXPECT_THAT(curl(cluster, "/api/status", "-i -H Host:site.example").wait().out, StartsWith("HTTP/1.1 403"));

  const Process open = cluster.spawn("head", "scbcast --listen 9914 --http 0.0.0.0:9915");
  await_page(cluster, "/healthz", "ok", 9915);
  EXPECT_THAT(cluster.spawn("n1", "curl -s --noproxy * http://head:9915/healthz").wait(), prints("ok\n"));
}

TEST_F(Monitoring, AHungWatcherMakesEverythingStaleAndAlerts) {
  Cluster cluster({.nodes = 1});
  start_broadcast(cluster, "notify_command = ['sh', '-c', 'cat >> alerts']\nnotify_interval = '100ms'");
  const Process subscriber = curl(cluster, "/api/events");
  subscriber.await_out("snapshot");

  cluster.daemon("scwatch").signal(SIGSTOP);
  subscriber.await_out(R"("type":"stale")");
  EXPECT_THAT(curl(cluster, "/healthz", "-i").wait().out, StartsWith("HTTP/1.1 503"));
  EXPECT_THAT(curl(cluster, "/api/status").wait().out, AllOf(HasSubstr(R"("stale":true)"), HasSubstr("n1")));
  EXPECT_EQ(metric(cluster, "stale"), 1);
  await_text("alerts", "watcher.lost");

  cluster.daemon("scwatch").signal(SIGCONT);
  await_text("alerts", "watcher.up");
  await_page(cluster, "/api/status", R"("stale":false)");
  await("a fresh snapshot", [&] {
    return contains(subscriber.out().substr(subscriber.out().find(R"("type":"stale")")), "snapshot");
  });
}

TEST_F(Monitoring, PromtoolAcceptsTheMetricsOfARecoveryAndTheRulesUseOnlyThose) {
  const std::string promtool = find_promtool();
  if (!require(!promtool.empty(), "promtool")) return;
  Cluster cluster({.nodes = 2, .node = {{"n1", {R"(links = ["eth1"])"}}}, .start = false});
  cluster.host("n1").add_cable(cluster.host("n2"), "eth1");
  cluster.start_all();
  start_broadcast(cluster);
  cluster.submit("-N 1 --restart 1 --name a\"}\\\xff", "test $SCORE_RESTART_COUNT = 1 && gate go");
  const std::string page = await_page(cluster, "/metrics", "\nscorewatch_recovery_seconds_count 1\n");
  EXPECT_EQ(metric(cluster, R"(job_restarts_total{job_id="1"})"), 1);
  EXPECT_EQ(metric(cluster, R"(link_up{node="n1",port="eth1"})"), 1);
  EXPECT_GT(metric(cluster, R"(node_heartbeat_delay_seconds{node="n2"})"), 0);
  await("the job to have run", [&] { return metric(cluster, R"(job_running_ratio{job_id="1"})") > 0; });

  write_file("metrics", page);
  EXPECT_THAT(run({"sh", "-c", "\"$0\" check metrics < metrics", promtool}), exits(0));
  const Words used = lines(must_run({"grep", "-o", "scorewatch_[a-z_]*", source("conf/alerts.yml")}));
  for (const auto& name : used) EXPECT_THAT(page, ContainsRegex("\n" + name + "[{ ]"));
}

TEST_F(MonitoringFiles, PromtoolAcceptsTheRulesAndEachFires) {
  const std::string promtool = find_promtool();
  if (!require(!promtool.empty(), "promtool")) return;
  EXPECT_THAT(run({promtool, "check", "rules", "--lint-fatal", source("conf/alerts.yml")}), exits(0));
  EXPECT_THAT(run({promtool, "test", "rules", source("tests/cluster/alert_rules_test.yml")}), exits(0));
}

TEST_F(MonitoringFiles, EveryEventOfTheWatcherCanBeChosen) {
  const Words types =
      lines(must_run({"grep", "-rhoP", R"re("\K(node|job|link|cluster|subnet_manager)\.[a-z_]+(?="))re",
                      source("scwatch/core")}));
  EXPECT_THAT(types, Each(testing::AnyOfArray(kWatcherEventTypes)));
}

TEST_F(Monitoring, AlertsGoOnAfterACommandHangsAndReachTheShutdown) {
  Cluster cluster({.nodes = 1});
  install_script("page", "test -e hung || { touch hung; exec sleep 600; }; cat >> alerts");
  start_broadcast(cluster, R"(notify_command = ["page"]
notify_events = ["node.drained", "job.failed", "cluster.*"]
notify_timeout = "1s"
notify_interval = "100ms")");
  const Process silent = cluster.spawn("head", "scbcast --listen 9914 --http 9915 --no-notify");
  await_page(cluster, "/healthz", "ok", 9915);
  ASSERT_THAT(cluster.score("drain n1 --reason fan"), exits(0));
  await_text("logs/scbcast", "bcast.notify_timeout");
  EXPECT_EQ(metric(cluster, "notify_failures_total"), 1);

  ASSERT_THAT(cluster.score("undrain n1"), exits(0));
  ASSERT_THAT(cluster.run("-N 1", "true"), exits(0));
  ASSERT_THAT(cluster.run("-N 1", "exit 3"), exits(3));
  await_text("alerts", "job.failed");
  ASSERT_THAT(cluster.score("shutdown"), exits(0));
  EXPECT_THAT(cluster.daemon("scbcast").wait(), exits(0));
  EXPECT_THAT(types_of(parse_events(contents("alerts"))), ElementsAre("job.failed", "cluster.shutdown"));
  EXPECT_THAT(contents("logs/scbcast"), Not(HasSubstr("cannot reach the watcher")));
}

TEST_F(Monitoring, ACrowdBeyondTheDescriptorLimitNeitherLoadsTheWatcherNorShutsOutAScrape) {
  Cluster cluster({.nodes = 1});
  const Process scbcast = cluster.spawn("head", "prlimit --nofile=100 scbcast");
  await_page(cluster, "/healthz", "ok");
  const TimePoint start = boot_now();
  const double before = metric(cluster, "bcast_snapshots_total");
  const Host& head = cluster.host("head");
  std::vector<Fd> crowd;
  for (int count = 0; count < 200; ++count) {
    crowd.push_back(head.connect(head, kStreamPort));
    crowd.push_back(head.connect(head, kHttpPort));
  }
  await("all to be turned away or admitted",
        [&] { return metric(cluster, R"(bcast_refusals_total{reason="full"})") > 300; });
  const double snapshots = metric(cluster, "bcast_snapshots_total") - before;
  EXPECT_LE(snapshots, 2 + ((boot_now() - start) / 250ms));
  EXPECT_EQ(metric(cluster, "bcast_subscribers"), 39);
  EXPECT_THAT(scbcast.err(), AllOf(HasSubstr("at most 39 subscribers"), Not(HasSubstr("cannot accept"))));
}

}  // namespace
}  // namespace sc::test
