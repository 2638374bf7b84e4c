// Tests the dashboard in Chromium, with the status of real RDMA ports and paths. The browser cannot reach a
// guest, so the guest copies scbcast's answers to the shared folder, from which a plain web server gives them
// out.
#include "tests/cluster/harness/browser.hpp"
#include "tests/lab/fixture.hpp"
#include "tests/lab/harness/spark_cluster.hpp"

namespace sc::test {
namespace {

class RingDashboard : public RingTest {};

TEST_F(RingDashboard, ShowsRdmaPortsSeveralPathsAndAPulledCable) {
  if (!require(Browser::is_installed(), "Chromium")) return;
  SparkCluster cluster(ring);
  cluster.start_daemon("scbcast");
  std::filesystem::copy(SCOREWATCH_SOURCE_DIR "/scbcast/web/page", "page");
  std::filesystem::create_directory("page/api");
  const GuestProcess copier = spark2.start(
      "cd page/api; for turn in $(seq 600); do curl -fso next 127.0.0.1:9905/api/status && mv next status; "
      "sleep 1; done");
  Process server(words("/usr/bin/python3 -um http.server --bind 127.0.0.1 --directory page 0"));
  server.await_out("/) ...");
  const std::string banner = server.out();
  const auto url = banner.find("http://");
  await("a status", [] { return std::filesystem::exists("page/api/status"); }, kGuestDeadline);

  Browser page(banner.substr(url, banner.find(')', url) - url));
  page.await_text("#summary", "Nodes 3 up Cables 6 up");
  // Twins share a cable, and so one line of the diagram.
  EXPECT_EQ(page.count(".diagram .wire.good"), 3);
  page.evaluate("document.querySelectorAll('details').forEach(row => row.open = true)");
  page.await_text("#nodes [data-key=spark2]", "Path to the watcher");
  for (const Interface& own : interfaces_towards("spark2", "spark1")) {
    EXPECT_THAT(page.text("#nodes [data-key=spark2]"),
                ContainsRegex(fmt::format("rdma · {}:[0-9]+ · [^ ]+ up", far_end_of(own).address)));
    EXPECT_THAT(page.text("#cables"), HasSubstr(far_end_of(own).label() + " – " + own.label()));
  }

  ring.pull("spark2", "spark3");
  page.await_text("#summary", "2 down");
  for (const Interface& own : interfaces_towards("spark2", "spark3"))
    EXPECT_THAT(page.text("#cables"), HasSubstr("down " + own.label() + " – " + far_end_of(own).label()));
  EXPECT_EQ(page.count(".diagram .wire.bad"), 1);

  // One of the two paths to the watcher fails, and the node stays up on the other.
  const Interface twin = interfaces_towards("spark2", "spark1").front();
  ring.set_link(twin, false);
  await(
      "the path to be down", [&] { return page.count("#nodes [data-key=spark2] table:has(.bad)") == 2; },
      kGuestDeadline);
  EXPECT_THAT(page.text("#nodes [data-key=spark2]"),
              ContainsRegex(fmt::format("rdma · {}:[0-9]+ · [^ ]+ down", far_end_of(twin).address)));
  EXPECT_THAT(page.text("#summary"), Not(HasSubstr("lost")));
  EXPECT_TRUE(page.fits_a_phone());
  EXPECT_THAT(page.errors(), IsEmpty());
  page.close();
  server.kill();
}

}  // namespace
}  // namespace sc::test
