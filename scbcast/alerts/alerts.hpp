// Decides which events notify_command gets, and when. The caller runs the command and supplies the time.
#pragma once

#include <map>

#include "libbase/config/config.hpp"
#include "scbcast/state/update.hpp"

namespace sc {

// This is the standard input for one run of the command.
struct AlertBatch {
  std::string lines;
  std::size_t events = 0;
  std::size_t held_back = 0;  // Events that are only counted, in the last line.
};

class Alerts {
 public:
  static constexpr std::size_t kEventsInRun = 100;

  // The watcher counts as lost once it has been away for `watcher_patience`, so that its restart alerts nobody.
  Alerts(const BcastConfig& config, Duration watcher_patience);

  void on_update(const Update& update, TimePoint now, WallTime wall);
  void on_timer(TimePoint now, WallTime wall);
  // Returns the input for a run that is due now, if one is. The caller must then call on_run_ended().
  std::optional<AlertBatch> take_batch(TimePoint now, WallTime wall);
  void on_run_ended() { running_ = false; }
  TimePoint next_deadline() const;

  // Lets the waiting events go out without waiting for the interval. Call it before an exit.
  void hurry() { next_run_ = {}; }
  bool is_running() const { return running_; }
  std::size_t waiting() const { return waiting_.events + waiting_.held_back; }

 private:
  bool is_chosen(std::string_view type) const;
  void on_event(const pb::Event& event);
  void on_snapshot(const pb::Status& status, WallTime wall);
  void raise_own(const std::string& type, const std::string& message, WallTime wall);
  void raise(const pb::Event& event);

  Words chosen_;
  Duration interval_;
  Duration watcher_patience_;
  NewEvents new_events_;
  std::vector<pb::Event> ended_jobs_;  // Held until a snapshot tells which of these jobs failed.
  AlertBatch waiting_;
  std::map<std::string, std::size_t> held_back_;  // By event type.
  TimePoint next_run_;
  bool running_ = false;
  TimePoint watcher_lost_at_ = kNever;
  bool watcher_lost_ = false;
};

}  // namespace sc
