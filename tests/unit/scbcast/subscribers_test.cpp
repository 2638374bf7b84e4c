// Tests which messages each subscriber gets, through outages, gaps and slow reading.
#include "scbcast/server/subscribers.hpp"

#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include "libbase/text/text.hpp"
#include "tests/unit/scbcast/updates.hpp"

namespace sc {
namespace {

constexpr PeerId kFirst{1};
constexpr PeerId kSecond{2};

std::string describe(std::string_view message) {
  const auto json = nlohmann::json::parse(message.substr(message.find('{')));
  const std::string type = json.value("type", "");
  if (type == "stale") return "stale";
  const std::string name = json.value("stale", false) ? "old" : type;
  return name + std::to_string(json.value(type == "gap" ? "after" : "seq", 0));
}

struct Recorder : Subscribers::Sink {
  void deliver(const std::vector<Delivery>& deliveries) override {
    for (const auto& [to, batch] : deliveries) sent[to].insert(sent[to].end(), batch.begin(), batch.end());
  }
  bool is_busy(PeerId subscriber) const override { return subscriber == stalled; }
  SnapshotTicket request_snapshot() override { return ++ticket; }

  std::map<PeerId, Batch> sent;
  PeerId stalled{};
  SnapshotTicket ticket = 0;
};

struct SubscribersTest : testing::Test {
  void tell(const Update& update) {
    subscribers.on_update(update);
    view.on_update(update);
    subscribers.serve_all();
  }
  void snapshot(std::uint64_t seq) { tell(snapshot_at(seq, sink.ticket)); }
  void events(std::uint64_t first, std::uint64_t last, std::size_t bytes = 0) {
    for (auto seq = first; seq <= last; ++seq) {
      pb::Event event = event_at(seq, "");
      event.set_message(std::string(bytes, 'x'));
      tell(event);
    }
  }
  void join(PeerId id, std::optional<std::uint64_t> after = {}) { subscribers.join(id, Framing::kLine, after); }
  void drain() { subscribers.on_drained(std::exchange(sink.stalled, {})); }
  std::string seen_by(PeerId subscriber) {
    Words seen;
    for (const auto& message : sink.sent[subscriber]) seen.push_back(describe(message.view));
    return sc::join(seen, " ");
  }

  ClusterView view;
  Recorder sink;
  Subscribers subscribers{view, sink};
};

TEST_F(SubscribersTest, ANewcomerStartsFromASnapshotAskedForAfterItCame) {
  join(kFirst);
  const SnapshotTicket earlier = sink.ticket;
  join(kSecond);
  tell(snapshot_at(5, earlier));
  events(6, 6);
  snapshot(6);
  events(7, 7);
  EXPECT_EQ(seen_by(kFirst), "snapshot5 6 7");
  EXPECT_EQ(seen_by(kSecond), "snapshot6 7");
}

TEST_F(SubscribersTest, BothKindsOfSubscriberShareOneBuffer) {
  join(kFirst);
  subscribers.join(kSecond, Framing::kServerSent);
  snapshot(5);
  events(6, 6);
  const SharedBytes& line = sink.sent[kFirst].at(1);
  const SharedBytes& server_sent = sink.sent[kSecond].at(1);
  EXPECT_EQ(server_sent.view, fmt::format("id: 6\ndata: {}\n", line.view));
  EXPECT_EQ(line.owner, server_sent.owner);
  EXPECT_EQ(sink.sent[kFirst][0].owner, sink.sent[kSecond][0].owner);
}

TEST_F(SubscribersTest, ASlowSubscriberCatchesUpAndDelaysNobody) {
  join(kFirst);
  join(kSecond);
  snapshot(5);
  sink.stalled = kFirst;
  events(6, 7);
  EXPECT_EQ(seen_by(kFirst), "snapshot5");
  EXPECT_EQ(seen_by(kSecond), "snapshot5 6 7");
  drain();
  EXPECT_EQ(seen_by(kFirst), "snapshot5 6 7");
}

TEST_F(SubscribersTest, OneThatFallsOutOfTheHistoryIsToldOfItsGap) {
  join(kFirst);
  snapshot(0);
  sink.stalled = kFirst;
  constexpr std::uint64_t kLast = EventHistory::kLeastEvents + 1;
  events(1, kLast, EventHistory::kMaxBytes / EventHistory::kLeastEvents);
  EXPECT_TRUE(view.history().continues(1));
  drain();
  snapshot(kLast);
  EXPECT_EQ(seen_by(kFirst), fmt::format("snapshot0 gap0 snapshot{}", kLast));
}

TEST_F(SubscribersTest, AnOutageIsToldOnceAndEndsWithAFreshSnapshot) {
  join(kFirst);
  snapshot(5);
  events(6, 6);
  tell(WatcherAway{});
  join(kSecond);
  events(7, 7);
  snapshot(7);
  EXPECT_EQ(seen_by(kFirst), "snapshot5 6 stale 7 snapshot7");
  EXPECT_EQ(seen_by(kSecond), "old5 6 7 snapshot7");
}

TEST_F(SubscribersTest, WithNoWatcherYetANewcomerGetsAnEmptySnapshotWithNoId) {
  subscribers.join(kFirst, Framing::kServerSent);
  tell(WatcherAway{});
  events(1, 2);
  snapshot(2);
  EXPECT_EQ(seen_by(kFirst), "old0 snapshot2");
  EXPECT_TRUE(sink.sent[kFirst][0].view.starts_with("data: "));
}

TEST_F(SubscribersTest, TheWatchersGapIsPassedOnEvenIfTheNumbersRepeat) {
  join(kFirst);
  snapshot(2);
  tell(EventsMissed{});
  events(1, 3);
  snapshot(3);
  EXPECT_EQ(seen_by(kFirst), "snapshot2 gap2 snapshot3");
}

TEST_F(SubscribersTest, ResumesFromTheHistoryOrTellsOfAGap) {
  join(kFirst, 4);
  join(kSecond, 1);
  events(4, 6);
  snapshot(6);
  snapshot(6);
  EXPECT_EQ(seen_by(kFirst), "5 6 snapshot6");
  EXPECT_EQ(seen_by(kSecond), "gap1 snapshot6");
}

TEST_F(SubscribersTest, AnIdFromTheFutureIsAGapOnlyIfTheWatcherAgrees) {
  snapshot(5);
  join(kFirst, 6);
  join(kSecond, 99);
  events(6, 7);
  snapshot(7);
  snapshot(7);
  EXPECT_EQ(seen_by(kFirst), "7 snapshot7");
  EXPECT_EQ(seen_by(kSecond), "gap99 snapshot7");
}

}  // namespace
}  // namespace sc
