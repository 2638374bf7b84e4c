// Cuts one output stream of one rank into records of whole lines. No byte is added, changed or lost.
#pragma once

#include <cstring>

#include "libbase/time/time.hpp"
#include "libcomm/job/output_record.hpp"

namespace sc {

class LineAssembler {
 public:
  LineAssembler(std::uint32_t rank, bool is_error, bool is_terminal = false)
      : rank_(rank), is_error_(is_error), is_terminal_(is_terminal) {}

  // Appends to `records` what is now complete. A line ends at \n, or at the \r of a progress bar.
  void feed(std::string_view bytes, TimePoint now, WallTime wall, std::string& records) {
    read_at_ = wall;
    std::size_t whole = length_through_last('\n', bytes);
    whole += length_through_last('\r', bytes.substr(whole));
    if (whole > 0) {
      append_record_header(records, {rank_, is_error_, {}, read_at_}, held_.size() + whole);
      records.append(held_).append(bytes.substr(0, whole));
      held_.clear();
      flush_at_ = kNever;
    }
    held_ += bytes.substr(whole);
    if (held_.size() >= kMaxLineBytes) flush(records);
    const Duration pipe_wait = bytes.size() >= kStdioBuffer ? kBulkWait : kWait;
    if (!held_.empty()) flush_at_ = std::min(flush_at_, now + (is_terminal_ ? kEchoWait : pipe_wait));
  }

  // Appends the unfinished line to `records`, without waiting any longer for its end.
  void flush(std::string& records) {
    if (!held_.empty()) append_record(records, {rank_, is_error_, held_, read_at_});
    held_.clear();
    flush_at_ = kNever;
  }

  TimePoint flush_at() const { return flush_at_; }

 private:
  // Returns the length of `bytes` up to and including the last `end`, or 0. memrchr is many times faster than
  // rfind on output with few line ends.
  static std::size_t length_through_last(char end, std::string_view bytes) {
    const auto* last = static_cast<const char*>(memrchr(bytes.data(), end, bytes.size()));
    return last == nullptr ? 0 : static_cast<std::size_t>(last - bytes.data()) + 1;
  }

  static constexpr std::size_t kMaxLineBytes = kMiB;
  static constexpr Duration kWait = 100ms;
  // A large write that ends in mid-line was cut by a stdio buffer and is no prompt, so it gets a longer wait.
  static constexpr std::size_t kStdioBuffer = 4096;
  static constexpr Duration kBulkWait = 2s;
  // Someone who types must see each letter at once.
  static constexpr Duration kEchoWait = 2ms;

  std::uint32_t rank_;
  bool is_error_;
  bool is_terminal_;
  std::string held_;
  WallTime read_at_;
  TimePoint flush_at_ = kNever;
};

}  // namespace sc
