// Hands updates from the thread that talks to the watcher to the thread that serves clients.
//
// The sender asks the watcher for more only while the mailbox is empty, so the mailbox holds no more than the
// replies to requests that were already under way.
#pragma once

#include <mutex>

#include "libbase/os/fd.hpp"
#include "scbcast/state/update.hpp"

namespace sc {

class Mailbox {
 public:
  // Returns a descriptor that is readable while there may be updates.
  int fd() const { return bell_.fd(); }

  void put(Updates updates) {
    const std::scoped_lock lock(mutex_);
    for (auto& update : updates) updates_.push_back(std::move(update));
    if (!updates_.empty()) bell_.ring();
  }

  Updates take() {
    const std::scoped_lock lock(mutex_);
    bell_.clear();
    return std::exchange(updates_, {});
  }

  bool empty() const {
    const std::scoped_lock lock(mutex_);
    return updates_.empty();
  }

 private:
  mutable std::mutex mutex_;
  Updates updates_;
  Doorbell bell_;
};

}  // namespace sc
