// Tests which events reach notify_command, and when.
#include "scbcast/alerts/alerts.hpp"

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "scwatch/core/requests/alert_duty.hpp"
#include "tests/unit/scbcast/updates.hpp"

namespace sc {
namespace {

using testing::EndsWith;
using testing::HasSubstr;

// The alerts of one scbcast, on a clock of the test's.
struct Alerter {
  explicit Alerter(std::uint64_t id = 1, const BcastConfig& config = {}) : alerts(config, 3s, id, "head") {}

  void tell(const Update& update) { alerts.on_update(update, now, {}); }
  void raise(const std::string& type, std::uint64_t job = 0) {
    pb::Event event = event_at(++seq, type);
    event.set_job(job);
    tell(event);
  }
  // Runs the command if that is due, lets it end at once, and returns the event types that it got.
  std::string run() {
    alerts.on_timer(now, {});
    const auto batch = alerts.take_batch(now, {});
    if (!batch) return "";
    alerts.on_run_ended();
    input = batch->lines;
    Words types;
    for (const auto line : split(trim(input), '\n'))
      types.push_back(nlohmann::json::parse(line).value("type", ""));
    return join(types, " ");
  }

  Alerts alerts;
  TimePoint now{1h};
  std::uint64_t seq = 0;
  std::string input;
};

struct AlertsTest : testing::Test, Alerter {};

TEST_F(AlertsTest, ByDefaultOnlyNewTroubleAlerts) {
  raise("link.down");
  tell(snapshot_at(seq));
  raise("node.up");
  raise("node.lost");
  EXPECT_EQ(run(), "node.lost");
}

TEST_F(AlertsTest, TakesPatterns) {
  alerts = Alerts({.notify_events = Words{"job.*"}}, 3s, 1, "head");
  tell(snapshot_at(0));
  for (const char* type : {"node.lost", "job.started", "job.ended"}) raise(type);
  tell(snapshot_at(seq));
  EXPECT_EQ(run(), "job.started job.ended");
}

TEST_F(AlertsTest, TellsAFailedJobFromOneThatIsDone) {
  tell(snapshot_at(0));
  Snapshot after = snapshot_at(2);
  for (const auto state : {pb::DONE, pb::FAILED}) {
    pb::JobView& job = *after.status.add_jobs();
    job.set_id(seq + 1);
    job.set_state(state);
    raise("job.ended", job.id());
  }
  tell(after);
  EXPECT_EQ(run(), "job.failed");
  EXPECT_THAT(input, HasSubstr(R"("job":2)"));
}

TEST_F(AlertsTest, AFloodWaitsForTheIntervalAndItsExcessIsCounted) {
  tell(snapshot_at(0));
  raise("node.lost");
  EXPECT_EQ(run(), "node.lost");
  for (std::size_t count = 0; count < Alerts::kEventsInRun + 2; ++count) raise("node.lost");
  raise("link.down");
  EXPECT_EQ(run(), "");
  EXPECT_EQ(alerts.next_deadline(now), now + 10s);
  now += 10s;
  EXPECT_THAT(run(), EndsWith("node.lost alerts.held_back"));
  EXPECT_THAT(input, HasSubstr(R"("count":3,"types":{"link.down":1,"node.lost":2})"));
  EXPECT_EQ(alerts.next_deadline(now), kNever);
}

TEST_F(AlertsTest, RunsDoNotOverlap) {
  tell(snapshot_at(0));
  raise("node.lost");
  ASSERT_TRUE(alerts.take_batch(now, {}));
  raise("link.down");
  now += 1h;
  EXPECT_EQ(run(), "");
  alerts.on_run_ended();
  EXPECT_EQ(run(), "link.down");
}

TEST_F(AlertsTest, TheWatcherIsLostOnlyIfItStaysAway) {
  tell(WatcherAway{});
  now += 2s;
  tell(snapshot_at(0));
  now += 1h;
  EXPECT_EQ(run(), "");
  tell(WatcherAway{});
  EXPECT_EQ(alerts.next_deadline(now), now + 3s);
  now += 3s;
  EXPECT_EQ(run(), "watcher.lost");
  now += 1h;
  tell(snapshot_at(0));
  EXPECT_EQ(run(), "watcher.up");
}

TEST_F(AlertsTest, AWatcherWhoseTroubleLastsAlertsOnce) {
  Snapshot troubled = snapshot_at(0);
  pb::WatcherView& watcher = *troubled.status.mutable_watchers()->add_all();
  watcher.set_name("b");
  watcher.set_trouble("its disk is full");
  troubled.status.mutable_watchers()->set_warning("one more failure would be too many");
  for (const char* expected : {"", "", "watcher.unhealthy", "", ""}) {
    tell(troubled);
    EXPECT_EQ(run(), expected);
    now += 15s;
  }
  EXPECT_THAT(input, HasSubstr("on b is in trouble: its disk is full; one more failure"));
}

// Two scbcasts and the leader that chooses between them. The first to ask is `first`.
struct SharedAlerts : testing::Test {
  SharedAlerts() {
    poll(first);
    poll(second);
  }

  void poll(Alerter& one) {
    const pb::AlertDuty duty = leader.answer(one.alerts.offer(), one.seq, one.now);
    one.tell(snapshot_at(one.seq));
    one.alerts.on_duty(duty, one.now);
  }
  void raise(const std::string& type) {
    first.raise(type);
    second.raise(type);
  }
  void pass(Duration time) { first.now = second.now += time; }

  AlertDuties leader;
  Alerter first{1};
  Alerter second{2};
};

TEST_F(SharedAlerts, OnlyOneSendsAndItsSuccessorSendsOnlyWhatWasLeft) {
  raise("node.lost");
  EXPECT_EQ(first.run(), "node.lost");
  EXPECT_EQ(second.run(), "");
  raise("link.down");
  poll(first);
  poll(second);

  // The leader's host dies with `first` on it, while the second alert waits for notify_interval.
  leader = {};
  poll(second);
  pass(Alerts::kDutyLease);
  second.raise("watcher.lost");
  poll(second);
  EXPECT_EQ(second.run(), "link.down watcher.lost");
}

TEST_F(SharedAlerts, AHolderThatSurvivesATakeoverKeepsTheDuty) {
  raise("node.lost");
  EXPECT_EQ(first.run(), "node.lost");
  leader = {};
  poll(second);
  EXPECT_EQ(second.run(), "");
  poll(first);
  raise("link.down");
  pass(10s);
  poll(first);
  poll(second);
  EXPECT_EQ(first.run(), "link.down");
  EXPECT_EQ(second.run(), "");
}

TEST_F(SharedAlerts, AHolderThatWasCutOffDoesNotRepeatWhatItMissed) {
  pass(Alerts::kDutyLease);
  poll(second);
  second.raise("node.lost");
  EXPECT_EQ(second.run(), "node.lost");
  poll(second);
  first.raise("node.lost");
  EXPECT_EQ(first.run(), "");
  pass(Alerts::kDutyLease);
  poll(first);
  EXPECT_EQ(first.run(), "");
}

TEST_F(SharedAlerts, ASurvivorWithoutALeaderSendsAllThatItHas) {
  raise("node.lost");
  second.tell(WatcherAway{});
  pass(3s);
  EXPECT_EQ(second.run(), "node.lost watcher.lost");
}

TEST_F(SharedAlerts, ANewStoreDoesNotSilenceTheAlerts) {
  first.seq = 50;
  first.raise("node.lost");
  EXPECT_EQ(first.run(), "node.lost");
  leader = {};
  first.seq = 0;
  const pb::AlertDuty duty = leader.answer(first.alerts.offer(), 0, first.now);
  first.tell(EventsMissed{});
  first.alerts.on_duty(duty, first.now);
  pass(10s);
  poll(first);
  first.raise("link.down");
  EXPECT_EQ(first.run(), "link.down");
}

TEST_F(SharedAlerts, AnotherCommandHasItsOwnDuty) {
  Alerter other(3, {.notify_command = {"page"}});
  poll(other);
  other.raise("node.lost");
  EXPECT_EQ(other.run(), "node.lost");
}

Result<Config> config_with(std::string_view line) {
  return parse_config(
      fmt::format("cluster.key_file = 'k'\nwatch.address = 'head'\nnode.name = 'n1'\n[bcast]\n{}", line),
      "c.toml");
}

TEST(AlertSettings, MistakesAreCaught) {
  const auto error = [](std::string_view line) {
    const auto config = config_with(line);
    return config ? "" : config.error().message;
  };
  EXPECT_THAT(error("notify_events = ['node.up', 'node.lsot']"), HasSubstr(R"(did you mean "node.lost"?)"));
  EXPECT_THAT(error("notify_events = ['rack.*']"), HasSubstr("no type of event"));
  EXPECT_THAT(error("notify_command = ['mail', '{node}']"), HasSubstr("standard input"));
  EXPECT_EQ(config_with("notify_events = ['Link.*', 'watcher.lost']")->bcast.notify_events,
            (Words{"link.*", "watcher.lost"}));
}

}  // namespace
}  // namespace sc
