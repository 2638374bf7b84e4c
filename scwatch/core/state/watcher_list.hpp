// The cluster's watchers as the leader shows them, and the events about their coming and going.
#pragma once

#include "libbase/config/config.hpp"
#include "scwatch/core/state/events.hpp"

namespace sc {

class WatcherList {
 public:
  // Begins with the first watcher of the config as the leader, which is right for one that runs alone.
  WatcherList(const Config& config, Journal& journal, Events& events);

  // Adds an event for each watcher that is newly lost or back.
  void update(pb::Watchers watchers);
  const pb::Watchers& shown() const { return shown_; }

 private:
  const Config& config_;
  Journal& journal_;
  Events& events_;
  pb::Watchers shown_;
};

}  // namespace sc
