// Hands news from the watcher's thread to the subscribers' thread.
//
// The sender asks the watcher for more only while the box is empty, so it holds no more than the replies to the
// requests that were already under way.
#pragma once

#include <mutex>

#include "libbase/os/fd.hpp"
#include "scbcast/state/update.hpp"

namespace sc {

class Mailbox {
 public:
  // Readable while there may be news.
  int fd() const { return bell_.fd(); }

  void put(NewsList news) {
    const std::scoped_lock lock(mutex_);
    for (auto& item : news) news_.push_back(std::move(item));
    if (!news_.empty()) bell_.ring();
  }

  NewsList take() {
    const std::scoped_lock lock(mutex_);
    bell_.clear();
    return std::exchange(news_, {});
  }

  bool empty() const {
    const std::scoped_lock lock(mutex_);
    return news_.empty();
  }

 private:
  mutable std::mutex mutex_;
  NewsList news_;
  Doorbell bell_;
};

}  // namespace sc
