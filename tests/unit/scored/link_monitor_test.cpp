// Tests the link monitor on a fake sysfs.
#include "scored/links/link_monitor.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include "libbase/time/clock.hpp"
#include "tests/unit/scored/fake_sysfs.hpp"

namespace sc::test {
namespace {

class LinkMonitorTest : public testing::Test {
 protected:
  void start(Duration stall_limit) {
    sysfs_.add_netdev("fake0");
    monitor_.emplace(loop_, LinkMonitorSettings{{"fake0"}, 1min, stall_limit, sysfs_.root()},
                     [this](const std::vector<pb::Port>& ports) { reports_.push_back(ports.at(0)); });
    monitor_->start();
  }

  bool comes_to(std::string_view state) {
    const auto is_there = [&] { return !reports_.empty() && reports_.back().state() == state; };
    for (const TimePoint deadline = boot_now() + 20s; !is_there() && boot_now() < deadline;)
      loop_.run_one(100ms);
    return is_there();
  }

  FakeSysfs sysfs_;
  EventLoop loop_;
  std::optional<LinkMonitor> monitor_;
  std::vector<pb::Port> reports_;
};

TEST_F(LinkMonitorTest, TheFirstReportHasThePortsAndPollingFindsAChange) {
  start(1min);
  ASSERT_TRUE(comes_to("active"));
  sysfs_.write("net/fake0", {{"carrier", "0"}});
  ASSERT_TRUE(comes_to("down"));
  EXPECT_EQ(reports_.size(), 2U);
}

TEST_F(LinkMonitorTest, APortIsUnknownWhileAReadHangs) {
  start(500ms);
  ASSERT_TRUE(comes_to("active"));
  const Path counter = sysfs_.root() / "class/net/fake0/statistics/rx_crc_errors";
  std::filesystem::create_directory(counter.parent_path());
  ASSERT_EQ(mkfifo(counter.c_str(), 0600), 0);
  Fd writer = checks::must(open_file(counter, O_RDWR));
  ASSERT_TRUE(comes_to("unknown"));
  EXPECT_FALSE(reports_.back().up());

  const TimePoint released = boot_now();
  std::filesystem::remove(counter);
  writer.reset();
  ASSERT_TRUE(comes_to("active"));
  EXPECT_GE(from_stamp(reports_.back().quiet_since()), released);
}

}  // namespace
}  // namespace sc::test
