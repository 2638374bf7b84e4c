// Collects the modules that a rank imports. It gives them out only when none has come for a while, since each
// new list costs the watcher a commit.
#pragma once

#include <algorithm>

#include "libbase/text/text.hpp"
#include "libbase/time/time.hpp"

namespace sc {

class ImportList {
 public:
  void add(const std::string& module, TimePoint now) {
    if (bytes_ + module.size() > kMaxBytes || std::ranges::count(all_, module) > 0) return;
    bytes_ += module.size();
    all_.push_back(module);
    settles_at_ = now + kQuietTime;
  }

  void step(TimePoint now) {
    if (now < settles_at_) return;
    settled_ = all_;
    settles_at_ = kNever;
  }

  TimePoint next_deadline() const { return settles_at_; }
  const Words& settled() const { return settled_; }

 private:
  // The list travels in each heartbeat of one node.
  static constexpr std::size_t kMaxBytes = 4096;
  static constexpr Duration kQuietTime = 1s;

  Words all_;
  Words settled_;
  std::size_t bytes_ = 0;
  TimePoint settles_at_ = kNever;
};

}  // namespace sc
