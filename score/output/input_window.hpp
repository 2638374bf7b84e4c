// Buffers the standard input that has been peeked at but that the job has not yet read.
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

  // Returns whether to peek again. A peek starts at the first unread byte, so the job must first read them all.
  bool wants_more() const { return !ended_ && untaken_.empty(); }
  bool has_room() const { return !ended_ && untaken_.size() < kBytes; }
  void add(std::string_view data) { untaken_ += data; }
  void end() { ended_ = true; }

  // Restarts the offsets from 0, at the first byte that the last attempt did not read.
  void begin_attempt(AttemptId attempt) {
    attempt_ = attempt;
    taken_ = 0;
    rewind();
  }

  // Marks everything as unsent, because what was sent before a reconnect may not have arrived.
  void rewind() {
    sent_ = 0;
    end_sent_ = false;
  }

  // Drops the bytes before `offset`, which the job has read, and returns how many those were.
  std::size_t on_taken(std::uint64_t offset) {
    if (offset <= taken_) return 0;
    const std::size_t count = std::min<std::uint64_t>(offset - taken_, untaken_.size());
    untaken_.erase(0, count);
    taken_ += count;
    sent_ -= std::min(sent_, count);
    return count;
  }

  // Returns the next message, if there is anything that has not been sent, or `even_if_empty`.
  std::optional<pb::Input> take_unsent(bool even_if_empty = false) {
    if (!even_if_empty && sent_ == untaken_.size() && end_sent_ == ended_) return {};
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
  std::size_t sent_ = 0;  // The number of bytes of untaken_ that have been sent.
  bool ended_ = false;
  bool end_sent_ = false;
};

}  // namespace sc
