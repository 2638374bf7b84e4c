// Tests how snapshots are put in order among events.
#include "scbcast/feed/sequencer.hpp"

#include <gtest/gtest.h>

#include "libbase/overloaded.hpp"
#include "libbase/text/text.hpp"
#include "tests/unit/scbcast/updates.hpp"

namespace sc {
namespace {

pb::Reply events(const std::vector<std::uint64_t>& numbers) {
  pb::Reply reply;
  for (const auto seq : numbers) reply.add_events()->set_seq(seq);
  return reply;
}

std::string show(const Updates& updates) {
  const Overloaded name{
      [](const pb::Event& event) { return std::to_string(event.seq()); },
      [](const Snapshot& one) { return "snapshot@" + std::to_string(one.status.last_event()); },
      [](const auto&) { return std::string("gap"); }};
  Words words;
  for (const auto& update : updates) words.push_back(std::visit(name, update));
  return join(words, " ");
}

TEST(Sequencer, ASnapshotWaitsForTheEventsThatItReflects) {
  Sequencer sequencer;
  EXPECT_EQ(show(sequencer.on_snapshot(snapshot_at(5))), "snapshot@5");
  EXPECT_EQ(show(sequencer.on_snapshot(snapshot_at(7))), "");
  EXPECT_EQ(show(sequencer.on_events(5, events({6, 7, 8}))), "6 7 snapshot@7 8");
  EXPECT_EQ(sequencer.cursor(), 8U);
}

TEST(Sequencer, AfterAGapItStartsFromTheNextSnapshot) {
  Sequencer sequencer;
  sequencer.on_snapshot(snapshot_at(5));
  pb::Reply reply = events({90});
  reply.set_gap(true);
  EXPECT_EQ(show(sequencer.on_events(5, reply)), "gap");
  EXPECT_FALSE(sequencer.cursor());
  EXPECT_EQ(show(sequencer.on_snapshot(snapshot_at(95))), "snapshot@95");
}

TEST(Sequencer, AHistoryThatWentBackIsAGap) {
  Sequencer sequencer;
  sequencer.on_snapshot(snapshot_at(50));
  EXPECT_EQ(show(sequencer.on_snapshot(snapshot_at(2))), "gap snapshot@2");
  EXPECT_EQ(show(sequencer.on_events(50, events({51}))), "");
  EXPECT_EQ(show(sequencer.on_events(2, events({3}))), "3");
}

TEST(Sequencer, HistoryComesAheadOfTheFirstSnapshot) {
  Sequencer sequencer(2);
  EXPECT_EQ(show(sequencer.on_snapshot(snapshot_at(5))), "");
  EXPECT_EQ(show(sequencer.on_events(3, events({4, 5, 6}))), "4 5 snapshot@5 6");
}

TEST(Sequencer, HistoryThatTheWatcherHasForgottenIsNoGap) {
  Sequencer sequencer(100);
  sequencer.on_snapshot(snapshot_at(5));
  pb::Reply reply = events({5});
  reply.set_gap(true);
  EXPECT_EQ(show(sequencer.on_events(0, reply)), "5 snapshot@5");
}

}  // namespace
}  // namespace sc
