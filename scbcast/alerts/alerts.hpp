// Decides what notify_command is told, and when. Knows no process or clock: the caller supplies the time.
#pragma once

#include <map>

#include "libbase/config/config.hpp"
#include "scbcast/state/update.hpp"

namespace sc {

// The standard input of one run.
struct AlertBatch {
  std::string lines;
  std::size_t events = 0;
  std::size_t held_back = 0;  // only counted, in the last line
};

class Alerts {
 public:
  static constexpr std::size_t kEventsInRun = 100;

  // The watcher is lost once it has been away for `watcher_patience`, so that its restart alerts nobody.
  Alerts(const BcastConfig& config, Duration watcher_patience);

  void on_news(const News& news, TimePoint now, WallTime wall);
  void on_timer(TimePoint now, WallTime wall);
  // What the command is to be run with now, if anything. The caller owes on_run_ended().
  std::optional<AlertBatch> take_batch(TimePoint now, WallTime wall);
  void on_run_ended() { running_ = false; }
  TimePoint next_deadline() const;

  // Before an exit: what waits need not wait for the interval.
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
  std::vector<pb::Event> ended_jobs_;  // until a snapshot tells which of them failed
  AlertBatch waiting_;
  std::map<std::string, std::size_t> held_back_;  // by type
  TimePoint next_run_;
  bool running_ = false;
  TimePoint watcher_lost_at_ = kNever;
  bool watcher_lost_ = false;
};

}  // namespace sc
