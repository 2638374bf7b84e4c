// Tests when a watcher founds a store, and above all when it must not.
#include "scwatch/core/election/joining.hpp"

#include <gmock/gmock.h>

namespace sc::test {
namespace {

using testing::HasSubstr;

class Joining : public testing::Test {
 protected:
  using Action = StoreStep::Action;
  using Kind = pb::Holding;

  Joining() { config_.watchers = {{"a"}, {"b"}, {"c"}}; }

  static pb::Holding has(pb::Holding::Kind kind, std::uint32_t generation = 0, std::uint64_t id = 0) {
    pb::Holding holding;
    holding.set_kind(kind);
    holding.set_generation(generation);
    holding.set_id(id);
    return holding;
  }

  StoreStep step_of(const std::string& name, const pb::Holding& own,
                    const std::map<std::string, pb::Holding>& others) const {
    std::vector<pb::WatcherReport> reports;
    for (const auto& [other, holding] : others) {
      reports.emplace_back().set_name(other);
      *reports.back().mutable_holding() = holding;
    }
    return choose_store_step(config_, name, own, reports);
  }

  Config config_;
};

TEST_F(Joining, OnlyTheFirstWatcherFoundsAnEmptyStore) {
  const StoreStep first = step_of("a", {}, {{"b", {}}, {"c", {}}});
  EXPECT_EQ(first.action, Action::kFound);
  EXPECT_EQ(first.store.generation(), 1);
  const StoreStep second = step_of("b", {}, {{"a", {}}, {"c", {}}});
  EXPECT_EQ(second.action, Action::kWait);
  EXPECT_THAT(second.trouble, HasSubstr("waiting for a"));
}

TEST_F(Joining, AWipedWatcherWaitsForAllTheOthersAndThenJoins) {
  const StoreStep unsure = step_of("a", {}, {{"b", {}}});
  EXPECT_EQ(unsure.action, Action::kWait);
  EXPECT_THAT(unsure.trouble, HasSubstr("to hear from c"));
  const StoreStep told = step_of("a", {}, {{"c", has(Kind::MEMBER, 1, 7)}});
  EXPECT_EQ(told.action, Action::kJoin);
  EXPECT_EQ(told.store.id(), 7);
}

TEST_F(Joining, AWatcherThatWasReplacedGivesUpItsStoreAndStaysOut) {
  for (const auto kind : {Kind::MEMBER, Kind::SQLITE}) {
    pb::WatcherReport later;
    later.set_name("b");
    later.set_disowns(true);
    *later.mutable_holding() = has(kind, 2, 7);
    EXPECT_EQ(choose_store_step(config_, "a", has(Kind::MEMBER, 1, 5), {later}).action, Action::kRetire);
    EXPECT_THAT(choose_store_step(config_, "a", {}, {later}).trouble, HasSubstr("no longer a watcher"));
  }
}

TEST_F(Joining, NoEmptyStoreIsFoundedWhileAnyHostHasData) {
  for (const auto kind : {Kind::SQLITE, Kind::IMPORTED, Kind::EXPORTED}) {
    EXPECT_EQ(step_of("a", {}, {{"b", {}}, {"c", has(kind)}}).action, Action::kWait) << kind;
  }
}

TEST_F(Joining, ASqliteFileFoundsTheStoreOnlyIfItHasNoRival) {
  EXPECT_EQ(step_of("b", has(Kind::SQLITE), {{"a", {}}, {"c", {}}}).action, Action::kFound);
  EXPECT_EQ(step_of("b", has(Kind::SQLITE), {{"a", {}}}).action, Action::kWait);
  for (const pb::Holding& rival : {has(Kind::SQLITE), has(Kind::EXPORTED, 1)}) {
    const StoreStep step = step_of("b", has(Kind::SQLITE), {{"a", {}}, {"c", rival}});
    EXPECT_EQ(step.action, Action::kWait);
    EXPECT_THAT(step.trouble, HasSubstr("c has a store too"));
  }
}

TEST_F(Joining, AnImportFoundsALaterStoreAtOnceAndTheOthersMoveToIt) {
  const StoreStep founded = step_of("c", has(Kind::IMPORTED, 2), {{"a", has(Kind::MEMBER, 2, 7)}});
  ASSERT_EQ(founded.action, Action::kFound);
  EXPECT_EQ(founded.store.generation(), 3);
  EXPECT_EQ(step_of("a", has(Kind::MEMBER, 2, 7), {{"c", founded.store}}).action, Action::kRetire);
  EXPECT_EQ(step_of("b", has(Kind::EXPORTED, 2), {{"c", founded.store}}).action, Action::kJoin);
}

TEST_F(Joining, AnExportedStoreIsNeverUsedAgain) {
  const StoreStep step = step_of("a", has(Kind::EXPORTED, 1), {{"b", has(Kind::MEMBER, 1, 7)}, {"c", {}}});
  EXPECT_EQ(step.action, Action::kWait);
  EXPECT_THAT(step.trouble, HasSubstr("run it again"));
}

TEST_F(Joining, AMemberKeepsItsStoreAndNamesARival) {
  const pb::Holding own = has(Kind::MEMBER, 1, 7);
  EXPECT_EQ(step_of("a", own, {}).action, Action::kKeep);
  EXPECT_EQ(step_of("a", own, {{"b", own}}).trouble, "");
  const StoreStep step = step_of("a", own, {{"b", has(Kind::MEMBER, 1, 8)}});
  EXPECT_EQ(step.action, Action::kKeep);
  EXPECT_THAT(step.trouble, HasSubstr("b has another store"));
}

}  // namespace
}  // namespace sc::test
