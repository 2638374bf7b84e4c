// What one watcher has last heard from each of the others, and how all of them are shown to users.
#pragma once

#include <functional>
#include <map>

#include "libbase/config/config.hpp"
#include "libcomm/proto/status.pb.h"
#include "scwatch/core/state/election.pb.h"

namespace sc {

struct HeardWatcher {
  pb::WatcherReport report;
  TimePoint heard_at;
};

// Returns whether both are members of one store.
bool is_same_store(const pb::Holding& one, const pb::Holding& other);
// Returns whether `later` is a member of a store that has taken the place of `earlier`.
bool replaces(const pb::Holding& later, const pb::Holding& earlier);

class OtherWatchers {
 public:
  OtherWatchers(const Config& config, std::string own_name) : config_(config), own_name_(std::move(own_name)) {}

  // Returns false for a report that is older than the last, or whose sender is not another watcher of the
  // config.
  bool take(const pb::WatcherReport& report, TimePoint now);

  // These know only the watchers that have been heard since this one started.
  const std::map<std::string, HeardWatcher>& all() const { return heard_; }
  const HeardWatcher* find(const std::string& name) const;
  bool any(const std::function<bool(const HeardWatcher&)>& matches) const;
  bool has_heard_all() const { return heard_.size() + 1 == config_.watchers.size(); }
  // Returns the reports of those that have been heard within the timeout.
  std::vector<pb::WatcherReport> recent_reports(TimePoint now) const;

  // Returns every watcher as users see it. `own` is this watcher's report.
  pb::Watchers show(const pb::WatcherReport& own, TimePoint now) const;

 private:
  bool is_recent(const HeardWatcher& other, TimePoint now) const {
    return now < other.heard_at + config_.watch.timeout;
  }

  const Config& config_;
  std::string own_name_;
  std::map<std::string, HeardWatcher> heard_;
};

}  // namespace sc
