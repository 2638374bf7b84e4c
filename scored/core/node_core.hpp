// The core of scored. It brings the attempts on this node into line with the watcher's list, and reports in
// heartbeats what the node really holds. It takes events and the time, and returns effects for its shell.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <variant>
#include <vector>

#include "libbase/ids.hpp"
#include "libbase/log_line.hpp"
#include "scored/core/lease.hpp"

namespace sc {

struct NodeSettings {
  std::string name;
  // The fields that are the same in every heartbeat: boot_id, daemon_id, cpus, has_cgroups and host_name.
  pb::Heartbeat identity;
  // These two apply until an answer brings the watcher's own values.
  Duration heartbeat;
  Duration timeout;
};

namespace node_effect {
struct SendHeartbeat {
  pb::Heartbeat heartbeat;
};
// Sends the watcher a keeper's part of a round of the all-gather.
struct SendContribution {
  pb::Exchange exchange;
};
// Notes the start in the state folder, and then forks a keeper.
struct StartKeeper {
  pb::Launch launch;
};
struct TellKeeper {
  AttemptId attempt;
  pb::Control control;
};
// Freezes the ranks without the keeper's help. The shell answers with on_frozen().
struct FreezeRanks {
  AttemptId attempt;
};
// Kills the keeper and all that it started.
struct Sweep {
  AttemptId attempt;
};
// Removes the attempt from the state folder, since the watcher has stored its end.
struct Forget {
  AttemptId attempt;
};
struct Quit {
  bool restart;
};
}  // namespace node_effect

using NodeEffect = std::variant<node_effect::SendHeartbeat, node_effect::SendContribution,
                                node_effect::StartKeeper, node_effect::TellKeeper, node_effect::FreezeRanks,
                                node_effect::Sweep, node_effect::Forget, node_effect::Quit, LogLine>;

// The caller must report every attempt in the state folder before the first step(). After that, it calls step()
// soon after each event, and again at next_deadline().
class NodeCore {
 public:
  explicit NodeCore(NodeSettings settings) : settings_(std::move(settings)) {}

  // Makes the next step send a heartbeat.
  void report_soon() { report_due_ = true; }
  void on_ports(std::vector<pb::Port> ports);
  // Notes that the first reading of the network ports has not finished.
  void on_ports_unread() { ports_unread_ = true; }
  // Notes a new connection to a watcher, or a takeover. The watcher may then have missed messages.
  void on_path_opened();
  void on_answer(const pb::Answer& answer, TimePoint now);
  // Ignores a launch whose attempt is not in the watcher's latest list.
  void on_launch(pb::Launch launch, TimePoint now);
  // Adopts the keeper if its attempt is not known yet.
  void on_keeper_status(const pb::KeeperStatus& status);
  // Takes an attempt's last report, after its keeper has exited or been swept.
  void on_keeper_finished(const pb::AttemptReport& report);
  void on_contribution(const pb::Exchange& exchange);
  void on_frozen(AttemptId attempt);
  // Makes scored exit once its ranks are gone. The first call gives them their grace, and the second kills
  // them.
  void on_stop_request(TimePoint now);

  std::vector<NodeEffect> step(TimePoint now);
  TimePoint next_deadline() const;
  // Returns the nodes to probe for each attempt whose ranks run.
  std::map<AttemptId, std::vector<pb::Neighbor>> neighbors() const;
  // Returns whether this attempt is foretold, or is about to start, so that its standby interpreters are of
  // use.
  bool wants_standby(AttemptId attempt) const;
  Duration timeout() const { return settings_.timeout; }
  bool is_stopping() const { return presence_ != pb::Heartbeat::STAYING; }

 private:
  struct Attempt {
    JobId job{};  // 0 if the attempt's keeper was gone before this scored started.
    pb::AttemptReport report;
    pb::Control control;
    DaemonLease lease;
    std::vector<pb::Neighbor> neighbors;
    std::optional<pb::Launch> unstarted;  // Is set until the keeper starts. Heartbeats omit such an attempt.
    Duration stop_grace{};
    TimePoint sweep_at = kNever;         // A keeper that was told to stop must be killing its ranks by then.
    TimePoint leftovers_since = kNever;  // When it first reported survivors or a failed cleanup.
    TimePoint ended_at = kNever;         // TimePoint() if it ended before this scored started.
    bool listed = true;                  // It is in the watcher's latest list.
    bool has_keeper = false;
    bool control_due = false;

    bool is_live() const { return !unstarted && report.phase() != pb::AttemptReport::ENDED; }
    // Returns whether scored still has to watch its lease and its stop.
    bool needs_enforcing() const { return is_live() && report.phase() != pb::AttemptReport::KILLING; }
  };
  // An entry of the watcher's latest list whose launch has not arrived yet.
  struct Announcement {
    pb::Assignment assignment;
    TimePoint grant_end;
  };

  bool is_from_replaced_watcher(const pb::Answer& answer) const;
  bool decide_to_obey(const pb::Answer& answer);
  void apply_list(const pb::Answer& answer, TimePoint now);
  void apply_assignment(const pb::Assignment& assignment, TimePoint grant_end, TimePoint now);
  void apply_order(pb::Answer::Order order, TimePoint now);
  static void want(Attempt& attempt, pb::Wanted wanted, TimePoint now);
  void take_report(Attempt& attempt, const pb::AttemptReport& report);
  void start_if_allowed(Attempt& attempt, TimePoint now);
  void enforce(AttemptId id, Attempt& attempt, TimePoint now);
  void step_attempt(AttemptId id, Attempt& attempt, TimePoint now);
  bool may_forget(const Attempt& attempt) const;
  pb::Heartbeat make_heartbeat(TimePoint now);
  TimePoint heartbeat_due() const;
  void repeat_contributions();
  void say(Level level, std::string message);

  NodeSettings settings_;
  std::map<AttemptId, Attempt> attempts_;
  std::map<AttemptId, Announcement> announced_;
  std::vector<AttemptId> foretold_;
  std::map<AttemptId, std::deque<pb::Exchange>> contributions_;
  std::vector<pb::Port> ports_;
  bool ports_unread_ = false;
  std::vector<NodeEffect> effects_;

  // These describe the latest answers that arrived. A run is one start of the watcher.
  std::uint64_t seen_run_ = 0;
  std::int64_t seen_stamp_ = 0;
  std::int64_t seen_echo_ = 0;
  std::uint64_t seen_store_id_ = 0;
  std::uint64_t seen_term_ = 0;
  // These describe the latest list that was obeyed.
  std::uint64_t obeyed_run_ = 0;
  std::uint64_t store_id_ = 0;
  std::uint64_t applied_version_ = 0;
  std::string refusal_;           // Why this node does not obey the watcher.
  std::string watchers_refusal_;  // Why the watcher does not accept this node.

  TimePoint started_ = kNever;
  bool trusts_lists_ = false;  // Until it is set, no exit record is removed because a list lacks its attempt.

  pb::Heartbeat::Presence presence_ = pb::Heartbeat::STAYING;
  bool restart_ordered_ = false;
  bool report_due_ = true;
  bool last_beat_was_idle_ = false;
  Duration idle_heartbeat_{};
  bool repeat_due_ = false;
  HeartbeatStamps stamps_;
};

}  // namespace sc
