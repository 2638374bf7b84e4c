#include "scwatch/core/election/joining.hpp"

#include <algorithm>

#include "libbase/text/hostlist.hpp"
#include "scwatch/core/election/other_watchers.hpp"

namespace sc {
namespace {

using Reports = std::vector<pb::WatcherReport>;

bool is_file(const pb::Holding& holding) {
  return holding.kind() == pb::Holding::SQLITE || holding.kind() == pb::Holding::IMPORTED;
}

Words names_of(const Reports& reports, const std::function<bool(const pb::Holding&)>& matches) {
  Words names;
  for (const pb::WatcherReport& report : reports) {
    if (matches(report.holding())) names.push_back(report.name());
  }
  return names;
}

// Returns the latest store that another watcher is a member of, or an empty holding if there is none.
pb::Holding latest_store(const Reports& others) {
  pb::Holding latest;
  for (const pb::WatcherReport& report : others) {
    if (replaces(report.holding(), latest)) latest = report.holding();
  }
  return latest;
}

StoreStep wait_because(std::string why) { return {StoreStep::Action::kWait, {}, std::move(why)}; }

StoreStep found_after(const pb::Holding& own, const Reports& others) {
  std::uint32_t latest = own.generation();
  for (const pb::WatcherReport& report : others) latest = std::max(latest, report.holding().generation());
  StoreStep step{StoreStep::Action::kFound};
  step.store.set_kind(pb::Holding::MEMBER);
  step.store.set_generation(latest + 1);
  return step;
}

StoreStep step_of_member(const pb::Holding& own, const Reports& others) {
  const Words rivals = names_of(others, [&](const pb::Holding& other) {
    return other.kind() == pb::Holding::MEMBER && other.generation() == own.generation() &&
           !is_same_store(other, own);
  });
  if (rivals.empty()) return {StoreStep::Action::kKeep, own};
  return {StoreStep::Action::kKeep, own,
          fmt::format("{} has another store than this host; stop the watchers whose store you give up, and run "
                      "`score up --recover`",
                      fold_hostlist(rivals))};
}

// No watcher in reach is a member, so one must found the store, but only once all have spoken.
StoreStep step_without_a_store(const Config& config, const std::string& own_name, const pb::Holding& own,
                               const Reports& others) {
  Words unheard;
  for (const WatcherConfig& watcher : config.watchers) {
    if (watcher.name != own_name && std::ranges::count(others, watcher.name, &pb::WatcherReport::name) == 0)
      unheard.push_back(watcher.name);
  }
  if (!unheard.empty())
    return wait_because(
        fmt::format("it is waiting to hear from {}, which may have the store", fold_hostlist(unheard)));
  const Words holders = names_of(others, [&](const pb::Holding& other) {
    // A file is out of date if the store has been moved since, even if it was then exported.
    const bool is_newer = !is_file(own) || other.generation() > own.generation();
    return is_file(other) || (other.kind() != pb::Holding::NOTHING && is_newer);
  });
  if (!holders.empty() && is_file(own)) {
    return wait_because(fmt::format("{} has a store too; move the one that you do not want out of {}",
                                    fold_hostlist(holders), (config.state_dir / "scwatch").native()));
  }
  if (is_file(own) || (holders.empty() && own_name == config.watchers.front().name))
    return found_after(own, others);
  return wait_because(fmt::format("it is waiting for {} to start the store",
                                  holders.empty() ? config.watchers.front().name : fold_hostlist(holders)));
}

}  // namespace

StoreStep choose_store_step(const Config& config, const std::string& own_name, const pb::Holding& own,
                            const Reports& others) {
  const bool is_member = own.kind() == pb::Holding::MEMBER;
  // A watcher that was off while it was replaced must neither revive its old store, nor get a vote in the new.
  for (const pb::WatcherReport& other : others) {
    if (!other.disowns() || other.holding().generation() <= own.generation()) continue;
    if (is_member) return {StoreStep::Action::kRetire, other.holding()};
    return wait_because(
        fmt::format("it is no longer a watcher in the config on {}; run `score init --watchers` "
                    "there again, which stops it and brings that config here",
                    other.name()));
  }
  const pb::Holding latest = latest_store(others);
  if (replaces(latest, own)) return {is_member ? StoreStep::Action::kRetire : StoreStep::Action::kJoin, latest};
  if (is_member) return step_of_member(own, others);
  if (own.kind() == pb::Holding::IMPORTED) return found_after(own, others);
  if (own.kind() == pb::Holding::EXPORTED) {
    return wait_because(
        "its store was exported, and no watcher in reach has the new one; if `score init "
        "--watchers` or `score up --recover` was interrupted, run it again");
  }
  return step_without_a_store(config, own_name, own, others);
}

}  // namespace sc
