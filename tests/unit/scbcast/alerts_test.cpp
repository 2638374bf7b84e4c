// Tests which events reach notify_command, and when.
#include "scbcast/alerts/alerts.hpp"

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "tests/unit/scbcast/updates.hpp"

namespace sc {
namespace {

using testing::EndsWith;
using testing::HasSubstr;

struct AlertsTest : testing::Test {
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

  Alerts alerts{{}, 3s};
  TimePoint now{1h};
  std::uint64_t seq = 0;
  std::string input;
};

TEST_F(AlertsTest, ByDefaultOnlyNewTroubleAlerts) {
  raise("link.down");
  tell(snapshot_at(seq));
  raise("node.up");
  raise("node.lost");
  EXPECT_EQ(run(), "node.lost");
}

TEST_F(AlertsTest, TakesPatterns) {
  alerts = Alerts({.notify_events = Words{"job.*"}}, 3s);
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
  EXPECT_EQ(alerts.next_deadline(), now + 10s);
  now += 10s;
  EXPECT_THAT(run(), EndsWith("node.lost alerts.held_back"));
  EXPECT_THAT(input, HasSubstr(R"("count":3,"types":{"link.down":1,"node.lost":2})"));
  EXPECT_EQ(alerts.next_deadline(), kNever);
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
  EXPECT_EQ(alerts.next_deadline(), now + 3s);
  now += 3s;
  EXPECT_EQ(run(), "watcher.lost");
  now += 1h;
  tell(snapshot_at(0));
  EXPECT_EQ(run(), "watcher.up");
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
