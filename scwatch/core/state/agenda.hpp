// Knows the time, and when the watcher's core must next look at its nodes and jobs.
//
// The core has no handler for each kind of event. It makes a pass over everything and does what is due. A pass
// is needed only when some state has changed or a deadline has come, so most heartbeats cost none.
#pragma once

#include <algorithm>
#include <utility>

#include "libbase/time/time.hpp"

namespace sc {

struct Now {
  TimePoint time;
  WallTime wall;  // It only dates events. No decision reads it, because it can jump.
};

class Agenda {
 public:
  explicit Agenda(Now now) : now_(now) {}

  const Now& now() const { return now_; }
  void advance(Now now) { now_ = now; }

  // Asks for a pass at `when`, unless that time has come already. Each pass forgets the requests before it, so
  // whoever still waits must ask again, and nobody has to cancel a timer.
  void wake_at(TimePoint when) {
    if (when > now_.time) wake_at_ = std::min(wake_at_, when);
  }

  // Asks for a pass at once. The owner of some state calls this when the state changes.
  void note_change() { changed_ = true; }

  // Assigns to a field that decisions depend on, and asks for a pass if the value is new.
  template <typename Value>
  void update(Value& field, Value value) {
    if (field == value) return;
    field = std::move(value);
    note_change();
  }

  bool needs_pass() const { return changed_ || now_.time >= wake_at_; }
  TimePoint next_pass() const { return changed_ ? now_.time : wake_at_; }

  void begin_pass() {
    changed_ = false;
    wake_at_ = kNever;
  }

 private:
  Now now_;
  bool changed_ = true;
  TimePoint wake_at_ = kNever;
};

}  // namespace sc
