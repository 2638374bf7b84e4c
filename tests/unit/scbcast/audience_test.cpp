#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include "libbase/text/text.hpp"
#include "scbcast/server/subscribers.hpp"
#include "tests/unit/scbcast/news.hpp"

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

struct Recorder : Audience::Outlet {
  void deliver(const std::vector<Delivery>& deliveries) override {
    for (const auto& [to, batch] : deliveries) sent[to].insert(sent[to].end(), batch.begin(), batch.end());
  }
  bool is_busy(PeerId subscriber) const override { return subscriber == stalled; }
  SnapshotTicket request_snapshot() override { return ++ticket; }

  std::map<PeerId, Batch> sent;
  PeerId stalled{};
  SnapshotTicket ticket = 0;
};

struct AudienceTest : testing::Test {
  void tell(const News& news) {
    audience.on_news(news);
    picture.on_news(news);
    audience.serve_all();
  }
  void snapshot(std::uint64_t seq) { tell(snapshot_at(seq, outlet.ticket)); }
  void events(std::uint64_t first, std::uint64_t last, std::size_t bytes = 0) {
    for (auto seq = first; seq <= last; ++seq) {
      pb::Event event = event_at(seq, "");
      event.set_message(std::string(bytes, 'x'));
      tell(event);
    }
  }
  void join(PeerId id, std::optional<std::uint64_t> after = {}) { audience.join(id, Framing::kLine, after); }
  void drain() { audience.on_drained(std::exchange(outlet.stalled, {})); }
  std::string seen_by(PeerId subscriber) {
    Words seen;
    for (const auto& message : outlet.sent[subscriber]) seen.push_back(describe(message.view));
    return sc::join(seen, " ");
  }

  Picture picture;
  Recorder outlet;
  Audience audience{picture, outlet};
};

TEST_F(AudienceTest, ANewcomerStartsFromASnapshotAskedForAfterItCame) {
  join(kFirst);
  const SnapshotTicket earlier = outlet.ticket;
  join(kSecond);
  tell(snapshot_at(5, earlier));
  events(6, 6);
  snapshot(6);
  events(7, 7);
  EXPECT_EQ(seen_by(kFirst), "snapshot5 6 7");
  EXPECT_EQ(seen_by(kSecond), "snapshot6 7");
}

TEST_F(AudienceTest, BothKindsOfSubscriberShareOneBuffer) {
  join(kFirst);
  audience.join(kSecond, Framing::kServerSent);
  snapshot(5);
  events(6, 6);
  const SharedBytes& line = outlet.sent[kFirst].at(1);
  const SharedBytes& server_sent = outlet.sent[kSecond].at(1);
  EXPECT_EQ(server_sent.view, fmt::format("id: 6\ndata: {}\n", line.view));
  EXPECT_EQ(line.owner, server_sent.owner);
  EXPECT_EQ(outlet.sent[kFirst][0].owner, outlet.sent[kSecond][0].owner);
}

TEST_F(AudienceTest, ASlowSubscriberCatchesUpAndDelaysNobody) {
  join(kFirst);
  join(kSecond);
  snapshot(5);
  outlet.stalled = kFirst;
  events(6, 7);
  EXPECT_EQ(seen_by(kFirst), "snapshot5");
  EXPECT_EQ(seen_by(kSecond), "snapshot5 6 7");
  drain();
  EXPECT_EQ(seen_by(kFirst), "snapshot5 6 7");
}

TEST_F(AudienceTest, OneThatFallsOutOfTheHistoryIsToldOfItsGap) {
  join(kFirst);
  snapshot(0);
  outlet.stalled = kFirst;
  constexpr std::uint64_t kLast = EventHistory::kLeastEvents + 1;
  events(1, kLast, EventHistory::kMaxBytes / EventHistory::kLeastEvents);
  EXPECT_TRUE(picture.history().continues(1));
  drain();
  snapshot(kLast);
  EXPECT_EQ(seen_by(kFirst), fmt::format("snapshot0 gap0 snapshot{}", kLast));
}

TEST_F(AudienceTest, AnOutageIsToldOnceAndEndsWithAFreshSnapshot) {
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

TEST_F(AudienceTest, WithNoWatcherYetANewcomerGetsAnEmptySnapshotWithNoId) {
  audience.join(kFirst, Framing::kServerSent);
  tell(WatcherAway{});
  events(1, 2);
  snapshot(2);
  EXPECT_EQ(seen_by(kFirst), "old0 snapshot2");
  EXPECT_TRUE(outlet.sent[kFirst][0].view.starts_with("data: "));
}

TEST_F(AudienceTest, TheWatchersGapIsPassedOnEvenIfTheNumbersRepeat) {
  join(kFirst);
  snapshot(2);
  tell(EventsMissed{});
  events(1, 3);
  snapshot(3);
  EXPECT_EQ(seen_by(kFirst), "snapshot2 gap2 snapshot3");
}

TEST_F(AudienceTest, ResumesFromTheHistoryOrTellsOfAGap) {
  join(kFirst, 4);
  join(kSecond, 1);
  events(4, 6);
  snapshot(6);
  snapshot(6);
  EXPECT_EQ(seen_by(kFirst), "5 6 snapshot6");
  EXPECT_EQ(seen_by(kSecond), "gap1 snapshot6");
}

TEST_F(AudienceTest, AnIdFromTheFutureIsAGapOnlyIfTheWatcherAgrees) {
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
