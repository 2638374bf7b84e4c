#include "scwatch/core/election/other_watchers.hpp"

#include <algorithm>
#include <ranges>

#include "libbase/text/hostlist.hpp"

namespace sc {
namespace {

std::string trouble_of(const pb::WatcherReport& report, const pb::WatcherReport& own) {
  if (!report.store_trouble().empty()) return printable(report.store_trouble(), 1000);
  if (report.config() == own.config()) return {};
  return fmt::format(
      "its config differs from that of {}; copy the right one with `score init --force`, and "
      "send the daemons SIGHUP",
      own.name());
}

// `unfit` are the watchers that could not take over, or that keep no copy of the store.
std::string warning_about(const Config& config, const Words& unfit) {
  const std::size_t all = config.watchers.size();
  const std::size_t needed = config.runs_own_etcd() ? all / 2 + 1 : 1;
  if (unfit.empty() || all - unfit.size() > needed) return {};
  return fmt::format("{} of {} watchers {} in order (not {}), {}", all - unfit.size(), all,
                     all - unfit.size() == 1 ? "is" : "are", fold_hostlist(unfit),
                     all - unfit.size() == needed ? "so one more failure would be too many"
                                                  : "which is too few to survive a failure");
}

}  // namespace

bool is_same_store(const pb::Holding& one, const pb::Holding& other) {
  return one.kind() == pb::Holding::MEMBER && other.kind() == pb::Holding::MEMBER &&
         one.generation() == other.generation() && one.id() == other.id();
}

bool replaces(const pb::Holding& later, const pb::Holding& earlier) {
  return later.kind() == pb::Holding::MEMBER && later.generation() > earlier.generation();
}

bool OtherWatchers::take(const pb::WatcherReport& report, TimePoint now) {
  if (report.name() == own_name_ || config_.find_watcher(report.name()) == nullptr) return false;
  const HeardWatcher* known = find(report.name());
  // Reports come on several connections, so they can overtake each other.
  if (known != nullptr && known->report.run() == report.run() && known->report.stamp() > report.stamp())
    return false;
  heard_[report.name()] = {report, now};
  return true;
}

const HeardWatcher* OtherWatchers::find(const std::string& name) const {
  const auto found = heard_.find(name);
  return found == heard_.end() ? nullptr : &found->second;
}

bool OtherWatchers::any(const std::function<bool(const HeardWatcher&)>& matches) const {
  return std::ranges::any_of(heard_ | std::views::values, matches);
}

std::vector<pb::WatcherReport> OtherWatchers::recent_reports(TimePoint now) const {
  std::vector<pb::WatcherReport> reports;
  for (const HeardWatcher& other : heard_ | std::views::values) {
    if (is_recent(other, now)) reports.push_back(other.report);
  }
  return reports;
}

pb::Watchers OtherWatchers::show(const pb::WatcherReport& own, TimePoint now) const {
  pb::Watchers shown;
  Words unfit;
  for (const WatcherConfig& watcher : config_.watchers) {
    pb::WatcherView& view = *shown.add_all();
    view.set_name(watcher.name);
    const HeardWatcher* other = find(watcher.name);
    const bool is_own = watcher.name == own_name_;
    if (!is_own && (other == nullptr || !is_recent(*other, now))) {
      view.set_state(pb::WatcherView::LOST);
      unfit.push_back(watcher.name);
      continue;
    }
    const pb::WatcherReport& report = is_own ? own : other->report;
    const bool leads = report.leads() && report.record().term() == own.record().term();
    view.set_state(leads ? pb::WatcherView::LEADER : pb::WatcherView::STANDBY);
    view.set_trouble(trouble_of(report, own));
    if (!report.store_trouble().empty()) unfit.push_back(watcher.name);
  }
  shown.set_warning(warning_about(config_, unfit));
  return shown;
}

}  // namespace sc
