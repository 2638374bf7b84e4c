// Tests the dashboard that scbcast serves, in headless Chromium.
#include "libbase/config/config.hpp"
#include "tests/cluster/fixture.hpp"
#include "tests/cluster/harness/browser.hpp"
#include "tests/cluster/harness/stand_in_gpus.hpp"

namespace sc::test {
namespace {

constexpr std::string_view kMarkup = R"(<img/src=x/onerror=alert(1)><script>alert(2)</script>"'&amp;<h1>)";

class Dashboard : public ClusterTest {
 protected:
  void SetUp() override {
    ClusterTest::SetUp();
    require(Browser::is_installed(), "Chromium");
  }
};

Browser open_dashboard(Cluster& cluster,
                       const std::string& url = fmt::format("http://127.0.0.1:{}/", kHttpPort)) {
  cluster.start_broadcast();
  const Host& head = cluster.host("head");
  await("scbcast to serve HTTP", [&] { return static_cast<bool>(head.connect(head, kHttpPort)); });
  Browser page(head, url);
  page.await_text("#connection", "Live");
  return page;
}

void start_ring(Cluster& cluster) {
  cluster.host("n1").add_cable(cluster.host("n2"), "ring12", 0);
  cluster.host("n2").add_cable(cluster.host("n3"), "ring23", 1);
  cluster.host("n3").add_cable(cluster.host("n1"), "ring31", 2);
  cluster.start_all();
}

TEST_F(Dashboard, ShowsTheAgeOfTheLastSafeGeneration) {
  Cluster cluster({.nodes = 2});
  cluster.submit("-N 1 --keep out", "gate save; echo 1 > out/model; gate finish");
  Browser page = open_dashboard(cluster);
  page.await_text("#jobs summary", "no safe generation yet");
  touch("save");
  page.await_text("#jobs summary", "generation 1 is safe");
  EXPECT_THAT(page.text("#jobs summary"), ContainsRegex("is safe, [0-9.]+ m?s old"));
  EXPECT_TRUE(page.fits_a_phone());
  EXPECT_THAT(page.errors(), IsEmpty());
}

TEST_F(Dashboard, ShowsTheQueueInItsOrderAndHowFarAnArrayHasCome) {
  Cluster cluster({.nodes = 1});
  cluster.submit("--array 0-3 --time 1h --name sweep", "[ $SCORE_ARRAY_INDEX != 0 ] && gate finish");
  await("a failed task", [&] { return contains(cluster.job(1).reason, "1 failed (0), 2 running"); });
  cluster.submit("--priority -1 --preemptible --name server", "true");
  cluster.submit("-n 2 --priority 3 --name urgent", "true");
  Browser page = open_dashboard(cluster);
  page.await_text("#jobs", "Queue · 2");
  EXPECT_THAT(page.text("#jobs"), ContainsRegex("sweep 0 of 4 tasks done, 1 failed .0., 2 running, 1 waiting.*"
                                                "urgent.*job 1 holds them.*priority 3 · starts by.*"
                                                "server.*priority -1 · preemptible"));
  EXPECT_TRUE(page.fits_a_phone());
  EXPECT_THAT(page.errors(), IsEmpty());
}

TEST_F(Dashboard, AFailedJobStaysInSightAndCanBeFound) {
  Cluster cluster({.nodes = 2});
  const int id = cluster.submit("-w n2 --name doomed --cleanup false", "gate go; exit 3");
  Browser page = open_dashboard(cluster);
  page.await_text("#jobs summary", "running doomed");
  page.focus("#jobs summary");
  page.press_enter();
  cluster.score("pause {}", id);
  await("the pause on the timeline", [&] { return page.count("#jobs .timeline .stalled") == 1; });
  cluster.score("resume {}", id);
  touch("go");
  page.await_text("#jobs details[open]", "failed doomed");
  EXPECT_TRUE(page.fits_a_phone());

  page.evaluate("document.querySelector('#trouble-only').click() ?? 0");
  page.await_text("#events .bad", "job.");
  await("both failures among the trouble", [&] { return page.count("#events .badge.bad") == 2; });
  EXPECT_THAT(page.text("#events"), AllOf(HasSubstr("job.ended"), HasSubstr("job.cleanup_failed")));

  for (int count = 0; count < 5; ++count) ASSERT_THAT(cluster.run("-w n1 --name fine", "true"), exits(0));
  page.await_text("#jobs", "Done or cancelled · 5");
  EXPECT_THAT(page.text("#jobs"), HasSubstr("Failed · 1 failed doomed"));
  EXPECT_THAT(page.text("#summary"), HasSubstr("Jobs 1 failed"));
  EXPECT_THAT(page.evaluate("document.title"), HasSubstr("1 failed job"));
  for (const char* query : {"DOOM", "n[2-3]"}) {
    page.evaluate("document.querySelector('#job-filter').value = ''");
    page.focus("#job-filter");
    page.type("?");
    page.await_text("#jobs", "No job matches.");
    page.evaluate("document.querySelector('#job-filter').value = ''");
    page.type(query);
    page.await_text("#jobs", "doomed");
    EXPECT_EQ(page.count("#jobs .row"), 1);
  }
  EXPECT_THAT(page.errors(), IsEmpty());
}

TEST_F(Dashboard, TheOwnersLinkShowsWhyEachAttemptFailed) {
  Cluster cluster({.nodes = 2});
  write_file("words", fmt::format("{} {}\n", kMarkup, std::string(300, 'w')));
  ASSERT_THAT(cluster.run("-n 3 --restart 1 --hang-timeout 1s --startup-timeout 1m", R"(
      case $SCORE_RESTART_COUNT/$RANK in 0/2) cat words; exit 3;; 1/2) exec stay_put forking;; esac
      exec stay_put napping)"),
              exits(124));
  for (int count = 0; count < 10; ++count) cluster.run("-N 1", "false");
  const std::string link(trim(cluster.score("dashboard 1").out));
  Browser page = open_dashboard(cluster, link);
  page.await_text("#jobs .evidence", "Why attempt 2 failed it hung");
  EXPECT_EQ(page.count("#jobs .timeline .failure"), 2);
  EXPECT_THAT(page.text(".evidence"), ContainsRegex("the other 2 are in napping differs rank 2 on n2 .*"
                                                    "ranks 0-1 on n1 .*napping stay_put.cpp:[0-9]+ main"));
  EXPECT_THAT(page.evaluate("location.href"), Not(HasSubstr("token")));
  EXPECT_TRUE(page.fits_a_phone());

  page.focus(".evidence [data-attempt='1']");
  page.press_enter();
  page.await_text(".evidence", "rank 2 on n2 exited with status 3");
  EXPECT_THAT(page.text(".evidence .output"), HasSubstr(kMarkup));
  EXPECT_EQ(page.count("main :is(img, script, h1)"), 0);
  EXPECT_TRUE(page.fits_a_phone());

  page.evaluate(fmt::format("location.hash = '{}00&job=1'",
                            link.substr(link.find('#'), link.find('&') - link.find('#'))));
  page.await_text(".evidence", "open a fresh link from score dashboard");
  page.evaluate("sessionStorage.clear() ?? 0");
  page.await_text("#jobs details[open]", "Its output and stacks are private");
  EXPECT_THAT(page.text("#jobs"), Not(HasSubstr("www")));
  EXPECT_THAT(page.errors(), IsEmpty());
}

TEST_F(Dashboard, SaysWhereItsListEndsAndThatTheClusterHasShutDown) {
  Cluster cluster({.nodes = 1});
  for (int count = 0; count < 101; ++count) ASSERT_THAT(cluster.run("-N 1", "true"), exits(0));
  Browser page = open_dashboard(cluster);
  page.await_text("#jobs .note code", "score list --all");
  EXPECT_THAT(page.text("#jobs"), AllOf(HasSubstr("only the last 100 jobs"), Not(HasSubstr("`"))));
  page.await_text("#events", "job 101");
  ASSERT_THAT(cluster.score("shutdown"), exits(0));
  page.await_text("#warnings", "The cluster has shut down.");
  EXPECT_THAT(page.errors(), IsEmpty());
}

TEST_F(Dashboard, ShowsRolesAndGpus) {
  if (!require(has_stand_in_gpus(), kStandInNeeds)) return;
  give_gpus({"n1"}, 2);
  set_gpu_file("n1", "0.use", "90");
  set_gpu_file("n1", "0.celsius", "88");
  set_gpu_file("n1", "0.reasons", "32");
  Cluster cluster({.nodes = 2});
  write_file("job.toml",
             "[[role]]\nname = 'backend'\ngpus-per-rank = 1\nport = 80\ncommand = 'gate never'\n"
             "[[role]]\nname = 'client'\nafter = 'backend'\ncommand = 'true'");
  cluster.score("run --detach --file job.toml");
  Browser page = open_dashboard(cluster);
  page.await_text("#jobs summary", "backend starting · client waiting");
  page.await_text("#nodes summary", "2 GPUs 45% busy · throttled by heat");
  page.evaluate("document.querySelectorAll('details').forEach(row => row.open = true)");
  page.await_text("#nodes", "0 · NVIDIA H100 · job 1 90% 0.0 GiB of 80 GiB 88 °C heat");
  page.await_text("#jobs", "client waiting 1 n2");
  EXPECT_TRUE(page.fits_a_phone());
  EXPECT_THAT(page.errors(), IsEmpty());
}

TEST_F(Dashboard, FollowsARingThroughItsFailures) {
  Cluster cluster({.node = {{"n1", {R"(links = ["ring12", "ring31"])"}},
                            {"n2", {R"(links = ["ring12", "ring23"])"}},
                            {"n3", {R"(links = ["ring23", "ring31"])"}}},
                   .start = false});
  start_ring(cluster);
  cluster.await_job(cluster.submit(fmt::format("-N 2 --restart 1 --name {}", kMarkup), "gate go"), "running");
  Browser page = open_dashboard(cluster);
  page.await_text("#summary", "Nodes 3 up Cables 3 up Jobs 1 running");
  page.await_text("#nodes .plot", "peak");
  page.await_text("#events", "job.started");
  EXPECT_EQ(page.count(".diagram .wire.good"), 3);

  // A row that was opened by keyboard stays open, and one that moves to the top keeps the focus.
  page.focus("#jobs summary");
  page.press_enter();
  page.focus("#nodes [data-key=n2] summary");
  cluster.daemon("n2").kill();
  page.await_text("#nodes .row", "lost n2");
  page.await_text("#events", "node.lost");
  page.await_text("#jobs .details", "n2 was lost");
  page.await_text("#jobs summary", "attempt 2");
  EXPECT_EQ(page.count("#jobs .failure"), 1);
  EXPECT_EQ(page.count("#nodes [data-key=n2] summary:focus"), 1);
  EXPECT_THAT(page.evaluate("document.title"), HasSubstr("1 lost"));

  cluster.host("n1").ip("link set ring31 down");
  page.await_text("#cables .row", "down n1:ring31 – n3:ring31");
  EXPECT_EQ(page.count(".diagram .wire.bad"), 1);

  ASSERT_THAT(cluster.score("drain n3 --reason {}", kMarkup), exits(0));
  for (const char* panel : {"#jobs", "#nodes", "#events"}) page.await_text(panel, kMarkup);
  EXPECT_EQ(page.count("main :is(img, script, h1)"), 0);

  page.focus("#event-filter");
  page.type("NODE.lost n2");
  await("the filter to leave one event", [&] { return page.count("#events .row") == 1; });
  EXPECT_THAT(page.text("#events"), HasSubstr("n2 was lost"));
  EXPECT_TRUE(page.fits_a_phone());
  EXPECT_THAT(page.errors(), IsEmpty());
}

TEST_F(Dashboard, TheCableOfALostNodeIsUnknown) {
  Cluster cluster({.nodes = 1, .start = false});
  // No job waits for a plain Ethernet port, and a veth does not count as one, so this one is made of files.
  std::filesystem::create_directories("net/uplink/device");
  for (const char* file : {"type", "carrier", "ifindex"}) write_file(Path("net/uplink") / file, "1\n");
  must_run(cluster.host("n1").command({"mount", "--bind", std::filesystem::absolute("net"), "/sys/class/net"}));
  cluster.start_all();
  Browser page = open_dashboard(cluster);
  page.await_text("#cables .row", "up n1:uplink");
  cluster.daemon("n1").kill();
  page.await_text("#cables .row", "unknown n1:uplink");
}

TEST_F(Dashboard, SaysWhenItsDataIsOldAndRecovers) {
  Cluster cluster({.nodes = 1});
  Browser page = open_dashboard(cluster);
  page.await_text("#events", "node.up");
  page.await_text("#nodes .plot", "peak");

  cluster.daemon("scwatch").kill();
  page.await_text("#warnings", "cannot reach the watcher");
  page.await_text("#nodes .plot", "unknown");
  page.evaluate("location.reload() ?? 0");
  page.await_text("#events", "unknown until the watcher answers");
  cluster.daemon("scbcast").kill();
  page.await_text("#warnings", "scbcast does not answer");
  EXPECT_THAT(page.text("#nodes"), HasSubstr("up n1"));

  cluster.start_daemon("scwatch");
  cluster.await_all_up();
  ASSERT_THAT(cluster.score("drain n1 --reason fan"), exits(0));
  cluster.start_broadcast();
  page.await_text("#nodes", "drained n1 fan");
  page.await_text("#events", "node.drained");
  EXPECT_EQ(page.text("#connection"), "Live");
  EXPECT_EQ(page.text("#warnings"), "");
  EXPECT_EQ(page.count("#events .row"), std::ssize(cluster.events()));
  EXPECT_THAT(page.errors(), IsEmpty());
}

TEST_F(Dashboard, CarriesOnThroughATakeover) {
  Cluster cluster({.watchers = 3, .timeout = "2s"});
  Browser page = open_dashboard(cluster);
  const std::string leader = cluster.await_leader();
  page.await_text("#watchers", "leader " + leader);
  EXPECT_EQ(page.text("#warnings"), "");

  cluster.host(leader).power_off();
  page.await_text("#watchers", "leader " + cluster.await_leader(leader));
  page.await_text("#watchers", "lost " + leader);
  page.await_text("#warnings", "one more failure would be too many");
  EXPECT_THAT(page.text("#summary"), HasSubstr("Watchers 1 lost"));
  EXPECT_THAT(page.evaluate("document.title"), HasSubstr("watchers at risk"));
  EXPECT_TRUE(page.fits_a_phone());

  cluster.boot(leader);
  page.await_text("#watchers", "standby " + leader);
  await("the warning to go", [&] { return page.text("#warnings").empty(); });
  await("a row for each event", [&] {
    page.evaluate("document.querySelector('#events [data-more]')?.click() ?? 0");
    return page.count("#events .row") == std::ssize(cluster.events());
  });
  EXPECT_THAT(page.errors(), IsEmpty());
}

TEST_F(Dashboard, FoldsAThousandNodes) {
  Cluster cluster({.nodes = 2, .start = false});
  write_file("cluster.toml", contents("cluster.toml") + "\n[[node]]\nname = \"rack[001-998]\"\n");
  cluster.start_all();
  Browser page = open_dashboard(cluster);
  page.await_text("#nodes", "absent 998 nodes: rack[001-998]");
  page.await_text("#heartbeats", "n2");
  EXPECT_EQ(page.count("#nodes .row"), 1);
  EXPECT_EQ(page.count("#nodes .cells i"), 1000);

  cluster.daemon("n2").kill();
  page.await_text("#nodes .row", "lost n2");
  page.focus("#node-filter");
  EXPECT_THAT(page.evaluate("document.title"), HasSubstr("1 lost, 998 absent"));
  page.type("rack500");
  page.await_text("#nodes .row", "absent rack500");
  page.type(",rack[098-100],n[2-4]");
  await("a row for each node of the list", [&] { return page.count("#nodes .row") == 5; });
  EXPECT_TRUE(page.fits_a_phone());
  EXPECT_THAT(page.errors(), IsEmpty());
}

}  // namespace
}  // namespace sc::test
