// Decides what a user who is watching a job is told about it. It reads no clock: the caller supplies the time.
#pragma once

#include <optional>
#include <string>

#include "libbase/time/time.hpp"
#include "libcomm/proto/status.pb.h"

namespace sc {

bool is_worth_a_note(const pb::Event& event);
// Says how a job ended, or returns nothing if it succeeded.
std::optional<std::string> final_note(const pb::JobView& job);

// Says why a job waits, once it has waited long enough to be noticed, and again when the reason changes.
class WaitingNotes {
 public:
  void on_job(const pb::JobView& job, TimePoint now);
  // Returns when take() will have a note.
  TimePoint next_deadline() const { return note_ == told_ ? kNever : due_; }
  std::optional<std::string> take(TimePoint now);

 private:
  TimePoint due_ = kNever;
  std::string note_;
  std::string told_;
};

}  // namespace sc
