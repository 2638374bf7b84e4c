// Keeps the last few records of an attempt's output, and paces their way to the watchers.
#pragma once

#include <deque>
#include <optional>

#include "libcomm/job/output_record.hpp"
#include "libcomm/proto/job.pb.h"

namespace sc {

class OutputEnd {
 public:
  static constexpr std::size_t kBytes = 8 * kKiB;

  // A job on more nodes sends less often, so that it costs the watcher no more than 200 messages a second.
  // The reader of an attached job may not have called this node yet, so its first lines are sent without a
  // pause.
  explicit OutputEnd(int nodes, bool is_attached = false)
      : pause_(std::max<Duration>(250ms, nodes * 5ms)), is_attached_(is_attached) {}

  // Takes whole records.
  void append(std::string_view records, TimePoint now);
  TimePoint due_at() const { return due_at_; }
  // Returns the records, if there are new ones and it is time to send them.
  std::optional<pb::LastRecords> take(TimePoint now);
  // Returns the output of an attempt that has ended, if the job is attached and it is so short that it can
  // travel with the job's end.
  std::optional<pb::LastRecords> take_whole();
  // Returns whether take() has given any.
  bool has_sent() const { return not_before_ != TimePoint(); }

 private:
  Duration pause_;
  bool is_attached_;
  std::deque<std::string> records_;
  std::size_t bytes_ = 0;
  std::uint64_t end_ = 0;
  TimePoint due_at_ = kNever;
  TimePoint not_before_;
};

}  // namespace sc
