// Decides which events notify_command gets, and when. The caller runs the command and supplies the time.
//
// Of several scbcasts, only the one to which the leader gives the duty sends them. The others keep each alert
// until they hear that it was delivered, so that it is not lost if the holder's host dies.
#pragma once

#include <map>

#include "libbase/config/config.hpp"
#include "libcomm/proto/client.pb.h"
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
  // The duty is asked for each second, so it passes on only after several requests have failed to come.
  static constexpr Duration kDutyLease = 3s;

  // The watcher counts as lost once it has been away for `watcher_patience`, so that its restart alerts nobody.
  // `id` tells this scbcast from the others, and `host` names it in the alerts about itself.
  Alerts(const BcastConfig& config, Duration watcher_patience, std::uint64_t id, std::string host);

  // Send the offer with each request for the status, and pass the answer on after the snapshot.
  const pb::AlertOffer& offer() const { return offer_; }
  void on_duty(const pb::AlertDuty& duty, TimePoint now);

  void on_update(const Update& update, TimePoint now, WallTime wall);
  void on_timer(TimePoint now, WallTime wall);
  // Returns the input for a run that is due now, if one is. The caller must then call on_run_ended().
  std::optional<AlertBatch> take_batch(TimePoint now, WallTime wall);
  void on_run_ended();
  TimePoint next_deadline(TimePoint now) const;

  // Lets the waiting events go out without waiting for the interval. Call it before an exit.
  void hurry(TimePoint now);
  bool is_running() const { return running_; }
  // Returns how many alerts wait for this scbcast to send them.
  std::size_t waiting(TimePoint now) const;

 private:
  bool is_chosen(std::string_view type) const;
  void on_event(const pb::Event& event);
  void on_snapshot(const pb::Status& status, WallTime wall);
  void check_watchers(const pb::Watchers& watchers, TimePoint now, WallTime wall);
  void raise_own(const std::string& type, const std::string& message, WallTime wall);
  void note_delivered(std::uint64_t seq);
  void raise(const pb::Event& event);

  Words chosen_;
  Duration interval_;
  Duration watcher_patience_;
  std::string host_;
  pb::AlertOffer offer_;
  TimePoint on_duty_until_ = kNever;
  NewEvents new_events_;
  std::uint64_t last_event_ = 0;
  std::vector<pb::Event> ended_jobs_;  // Held until a snapshot tells which of these jobs failed.
  std::vector<pb::Event> waiting_;
  std::map<std::string, std::size_t> held_back_;  // By event type.
  std::uint64_t last_held_back_ = 0;
  bool has_own_news_ = false;       // An alert waits that no other scbcast can know of.
  std::uint64_t run_delivers_ = 0;  // The event up to which all is delivered once the run ends.
  TimePoint next_run_;
  bool running_ = false;
  TimePoint watcher_lost_at_ = kNever;
  bool watcher_lost_ = false;
  std::map<std::string, TimePoint> unhealthy_at_;  // By watcher in trouble. It is kNever after the alert.
};

}  // namespace sc
