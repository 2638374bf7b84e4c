// Tests what `score top` shows for a given cluster, keys and height.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "score/top/screen.hpp"

namespace sc {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

// Returns a thousand nodes, of which n700 is lost and n42 has the highest load.
TopData big_cluster() {
  TopData data;
  for (int number = 1; number <= 1000; ++number) {
    pb::NodeView& node = *data.status.add_nodes();
    node.set_name("n" + std::to_string(number));
    node.set_state(number == 700 ? pb::LOST : pb::UP);
    node.mutable_vitals()->set_memory_total(4096 * kMiB);
    node.mutable_vitals()->set_memory_available(2048 * kMiB);
    node.mutable_vitals()->set_load(number == 42 ? 9 : 1);
  }
  for (int count = 0; count < 50; ++count) {
    data.status.add_jobs()->set_name("\x1b[2J");
    data.events.emplace_back().set_message("an event\n");
  }
  return data;
}

TEST(TopScreen, AThousandNodesFitWithTroubleFirstAndUsersTextHarmless) {
  EXPECT_THAT(to_text(TopScreen().draw(big_cluster(), 24)),
              AllOf(HasSubstr("1 lost, 999 up"), ContainsRegex("n700 +lost.*999 up +- +9.00 +2.0G"),
                    HasSubstr("more: press j"), HasSubstr("an event\\x0a"), Not(HasSubstr("\x1b"))));
}

TEST(TopScreen, FillsAnyHeightOnEveryPage) {
  for (const TopKey page :
       {TopKey::kOverview, TopKey::kNodes, TopKey::kCables, TopKey::kJobs, TopKey::kEvents}) {
    for (const TopData& data : {TopData(), big_cluster()}) {
      TopScreen screen;
      for (const TopKey key : {page, TopKey::kEnd, TopKey::kRight}) screen.on_key(key);
      for (const std::size_t height : {0U, 1U, 3U, 7U, 200U})
        EXPECT_EQ(screen.draw(data, height).size(), height);
    }
  }
}

TEST(TopScreen, SortsAndScrollsTheNodes) {
  const TopData data = big_cluster();
  TopScreen screen;
  screen.on_key(TopKey::kSort);
  EXPECT_THAT(to_text(screen.draw(data, 24)), ContainsRegex("REASON\nn42 .*sort: load +1-20 of 1000"));
  screen.on_key(TopKey::kEnd);
  EXPECT_THAT(to_text(screen.draw(data, 24)), ContainsRegex("\nn1000 .*981-1000 of 1000"));
}

TEST(TopScreen, ListsACableOnceByItsWorseEnd) {
  pb::Status status;
  for (const auto& [name, far_end, state] :
       {std::tuple{"n1", "n2:eth1", "active"}, {"n2", "n1:eth1", "down"}}) {
    pb::NodeView& node = *status.add_nodes();
    node.set_name(name);
    pb::PortView& port = *node.add_ports();
    port.set_name("eth1");
    port.set_far_end(far_end);
    port.set_state(state);
    port.set_stable(true);
  }
  EXPECT_EQ(to_text(cable_panel(status, false)),
            "CABLE FROM  TO       RATE  STATE\n"
            "n2:eth1     n1:eth1  -     down\n");
}

}  // namespace
}  // namespace sc
