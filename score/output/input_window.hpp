// The standard input that has been looked at but that the job has not yet read.
#pragma once

#include <algorithm>
#include <optional>

#include "libbase/ids.hpp"
#include "libbase/text/units.hpp"
#include "libcomm/proto/job.pb.h"

namespace sc {

class InputWindow {
 public:
  static constexpr std::size_t kBytes = 64 * kKiB;

  // A look at a pipe always starts at its first unread byte, so the next look waits until the job has read all.
  bool wants_more() const { return !ended_ && untaken_.empty(); }
  void add(std::string_view data) { untaken_ += data; }
  void end() { ended_ = true; }

  // Offsets start again, at the first byte that the last attempt did not take.
  void begin_attempt(AttemptId attempt) {
    attempt_ = attempt;
    taken_ = 0;
    rewind();
  }

  // What was sent may not have arrived.
  void rewind() {
    sent_ = 0;
    end_sent_ = false;
  }

  // Returns how many more bytes the job has read.
  std::size_t on_taken(std::uint64_t offset) {
    if (offset <= taken_) return 0;
    const std::size_t count = std::min<std::uint64_t>(offset - taken_, untaken_.size());
    untaken_.erase(0, count);
    taken_ += count;
    sent_ -= std::min(sent_, count);
    return count;
  }

  // The next message, if there is anything that has not been sent.
  std::optional<pb::Input> take_unsent() {
    if (sent_ == untaken_.size() && end_sent_ == ended_) return {};
    pb::Input input;
    input.set_attempt_id(raw(attempt_));
    input.set_offset(taken_ + sent_);
    input.set_data(untaken_.substr(sent_));
    input.set_end(ended_);
    sent_ = untaken_.size();
    end_sent_ = ended_;
    return input;
  }

 private:
  AttemptId attempt_{};
  std::uint64_t taken_ = 0;
  std::string untaken_;
  std::size_t sent_ = 0;  // of untaken_
  bool ended_ = false;
  bool end_sent_ = false;
};

}  // namespace sc
