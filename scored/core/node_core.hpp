// Brings what a node holds into line with the watcher's list, and says what it really holds.
// Knows no socket, process or clock.
#pragma once

#include <map>
#include <optional>
#include <variant>
#include <vector>

#include "libbase/ids.hpp"
#include "libbase/log_line.hpp"
#include "libbase/time/time.hpp"
#include "libcomm/proto/node.pb.h"
#include "scored/attempt/keeper.pb.h"

namespace sc {

struct NodeSettings {
  std::string name;
  // The fields that never change: life, incarnation, cpus, has_cgroups and host_name.
  pb::Heartbeat identity;
  // Until the watcher gives its own.
  Duration heartbeat;
  Duration timeout;
};

namespace node_effect {
struct SendHeartbeat {
  pb::Heartbeat beat;
};
// The shell notes the start in the state folder before it forks.
struct StartKeeper {
  pb::Launch launch;
};
struct TellKeeper {
  AttemptId attempt;
  pb::Control control;
};
// Without the keeper's help. The shell answers with on_frozen().
struct FreezeRanks {
  AttemptId attempt;
};
// Kill the keeper and all that it started.
struct Sweep {
  AttemptId attempt;
};
// The watcher has acknowledged the exit record.
struct Forget {
  AttemptId attempt;
};
struct Quit {
  bool restart;
};
}  // namespace node_effect

using NodeEffect =
    std::variant<node_effect::SendHeartbeat, node_effect::StartKeeper, node_effect::TellKeeper,
                 node_effect::FreezeRanks, node_effect::Sweep, node_effect::Forget, node_effect::Quit, LogLine>;

// The caller reports every attempt that it finds in the state folder before the first step().
class NodeCore {
 public:
  explicit NodeCore(NodeSettings settings) : settings_(std::move(settings)) {}

  void report_soon() { report_due_ = true; }
  void on_ports(std::vector<pb::Port> ports);
  void on_ports_unread() { ports_unread_ = true; }
  void on_answer(const pb::Answer& answer, TimePoint now);
  // Ignored unless the latest list has its attempt.
  void on_launch(pb::Launch launch, TimePoint now);
  void on_keeper_status(const pb::KeeperStatus& status);
  // The keeper has exited or been swept, and this is the attempt's last report.
  void on_keeper_finished(const pb::AttemptReport& report);
  void on_frozen(AttemptId attempt);
  // The first stops the ranks with their grace; the second kills them.
  void on_stop_request(TimePoint now);

  std::vector<NodeEffect> step(TimePoint now);
  TimePoint next_deadline() const;
  Duration timeout() const { return settings_.timeout; }

 private:
  struct Held {
    std::uint64_t job = 0;
    pb::AttemptReport report;
    pb::Control control;
    std::optional<pb::Launch> unstarted;  // waits for a grant, and is not reported until then
    Duration stop_grace{};
    TimePoint sweep_at = kNever;  // when a keeper that was told to stop must be killing
    TimePoint leftovers_since = kNever;
    TimePoint ended_at = kNever;  // TimePoint() if that was before this daemon started
    bool leased = false;
    bool listed = true;
    bool has_keeper = false;
    bool control_due = false;
    bool lapsed = false;

    bool live() const { return !unstarted && report.phase() != pb::AttemptReport::ENDED; }
    TimePoint lease_until() const { return leased ? from_stamp(control.lease_until()) : kNever; }
  };

  bool obeys(const pb::Answer& answer);
  void apply(const pb::Answer& answer, TimePoint now);
  void apply(const pb::Assignment& assignment, TimePoint lease_until, TimePoint now);
  static void want(Held& held, pb::Wanted wanted, TimePoint now);
  void take_report(Held& held, const pb::AttemptReport& report);
  void start_if_allowed(Held& held, TimePoint now);
  void enforce(AttemptId id, Held& held, TimePoint now);
  pb::Heartbeat make_heartbeat(TimePoint now);
  void say(Level level, std::string message);

  NodeSettings settings_;
  std::map<AttemptId, Held> held_;
  // The entries of the latest list that wait for their launch, each with the end of its grant.
  std::map<AttemptId, std::pair<pb::Assignment, TimePoint>> announced_;
  std::vector<pb::Port> ports_;
  bool ports_unread_ = false;
  std::vector<NodeEffect> effects_;

  std::uint64_t store_id_ = 0;
  std::uint64_t applied_version_ = 0;
  std::uint64_t seen_run_ = 0;
  std::int64_t seen_stamp_ = 0;
  std::int64_t seen_echo_ = 0;
  std::uint64_t obeyed_run_ = 0;
  std::string refusal_;
  std::string watchers_refusal_;

  pb::Heartbeat::Presence presence_ = pb::Heartbeat::STAYING;
  bool restart_ordered_ = false;
  bool report_due_ = true;
  TimePoint last_beat_;
};

}  // namespace sc
