#include "scwatch/core/state/watcher_list.hpp"

#include <algorithm>

#include "libbase/text/units.hpp"

namespace sc {

WatcherList::WatcherList(const Config& config, Journal& journal, Events& events)
    : config_(config), journal_(journal), events_(events) {
  if (config.watchers.empty()) return;
  pb::WatcherView& only = *shown_.add_all();
  only.set_name(config.watchers.front().name);
  only.set_state(pb::WatcherView::LEADER);
}

// The lost watchers are stored, so that a new leader does not report them a second time.
void WatcherList::update(pb::Watchers watchers) {
  shown_ = std::move(watchers);
  for (const pb::WatcherView& view : shown_.all()) {
    const std::string& name = view.name();
    const bool was_lost = std::ranges::count(journal_.decided().lost_watchers(), name) > 0;
    if (was_lost == (view.state() == pb::WatcherView::LOST)) continue;
    auto& lost = *journal_.edit().mutable_lost_watchers();
    if (was_lost) {
      lost.erase(std::ranges::find(lost, name));
      events_.add("watcher.up", Level::kInfo, name, fmt::format("the watcher on {} is back", name));
      continue;
    }
    *lost.Add() = name;
    events_.add("watcher.lost", Level::kError, name,
                fmt::format("the watcher on {} has been silent for {}{}{}", name,
                            format_duration(config_.watch.timeout), shown_.warning().empty() ? "" : "; ",
                            shown_.warning()));
  }
}

}  // namespace sc
