// Keeps the latest events, with none missing between them. Each subscriber reads them from its own cursor.
#pragma once

#include <deque>

#include "libbase/text/units.hpp"
#include "scbcast/state/shared_message.hpp"

namespace sc {

class EventHistory {
 public:
  // This many events are kept whatever their size. More are kept while they fit in kMaxBytes.
  static constexpr std::size_t kLeastEvents = 2000;
  static constexpr std::size_t kMaxBytes = 2 * kMiB;

  // Forgets all events. The next one will be the one after `seq`.
  void restart_after(std::uint64_t seq) {
    events_.clear();
    bytes_ = 0;
    last_ = seq;
  }

  void add(std::uint64_t seq, SharedMessage event) {
    if (seq != last_ + 1) restart_after(seq - 1);
    last_ = seq;
    bytes_ += event.size();
    events_.push_back(std::move(event));
    while (events_.size() > kLeastEvents && bytes_ > kMaxBytes) {
      bytes_ -= events_.front().size();
      events_.pop_front();
    }
  }

  std::uint64_t last() const { return last_; }
  // Returns whether every event that has come after `seq` is still here.
  bool continues(std::uint64_t seq) const { return seq <= last_ && last_ - seq <= events_.size(); }
  const SharedMessage& at(std::uint64_t seq) const { return events_[events_.size() - 1 - (last_ - seq)]; }

 private:
  std::deque<SharedMessage> events_;
  std::uint64_t last_ = 0;
  std::size_t bytes_ = 0;
};

}  // namespace sc
