// Tests which reports a watcher keeps, and what it tells users about the others.
#include "scwatch/core/election/other_watchers.hpp"

#include <gmock/gmock.h>

namespace sc::test {
namespace {

using testing::HasSubstr;

class OtherWatchersTest : public testing::Test {
 protected:
  OtherWatchersTest() { config_.watchers = {{"a"}, {"b"}, {"c"}}; }

  static pb::WatcherReport from(const std::string& name, std::uint64_t run = 1, std::int64_t stamp = 1) {
    pb::WatcherReport report;
    report.set_name(name);
    report.set_run(run);
    report.set_stamp(stamp);
    return report;
  }

  Config config_;
  OtherWatchers others_{config_, "a"};
  TimePoint now_{1h};
};

TEST_F(OtherWatchersTest, IgnoresStrangersAndOvertakenReports) {
  EXPECT_FALSE(others_.take(from("a"), now_));
  EXPECT_FALSE(others_.take(from("z"), now_));
  EXPECT_TRUE(others_.take(from("b", 1, 20), now_));
  EXPECT_FALSE(others_.take(from("b", 1, 19), now_));
  EXPECT_TRUE(others_.take(from("b", 2, 5), now_)) << "its clock starts anew after a reboot";
}

TEST_F(OtherWatchersTest, WarnsWhenOneMoreFailureWouldBeTooMany) {
  others_.take(from("b"), now_);
  others_.take(from("c"), now_);
  EXPECT_EQ(others_.show(from("a"), now_).warning(), "");

  now_ += config_.watch.timeout;
  others_.take(from("b"), now_);
  const pb::Watchers shown = others_.show(from("a"), now_);
  EXPECT_EQ(shown.all(1).state(), pb::WatcherView::STANDBY);
  EXPECT_EQ(shown.all(2).state(), pb::WatcherView::LOST);
  EXPECT_THAT(shown.warning(), HasSubstr("(not c), so one more failure would be too many"));
  EXPECT_THAT(others_.show(from("a"), now_ + 1min).warning(), HasSubstr("too few"));

  config_.watch.etcd.endpoints = {{"etcd"}};
  EXPECT_EQ(others_.show(from("a"), now_).warning(), "") << "on a site's etcd, one watcher is enough";
}

TEST_F(OtherWatchersTest, ShowsTroubleWithAStoreOrAConfig) {
  pb::WatcherReport full = from("b");
  full.set_store_trouble("the disk is full");
  pb::WatcherReport different = from("c");
  different.set_config(2);
  others_.take(full, now_);
  others_.take(different, now_);
  const pb::Watchers shown = others_.show(from("a"), now_);
  EXPECT_EQ(shown.all(1).trouble(), "the disk is full");
  EXPECT_THAT(shown.all(2).trouble(), HasSubstr("its config differs from that of a"));
  EXPECT_THAT(shown.warning(), HasSubstr("(not b)"));
}

}  // namespace
}  // namespace sc::test
