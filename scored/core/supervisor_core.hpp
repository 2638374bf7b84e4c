// Follows each keeper on this node from its start or adoption to the attempt's last report. When a keeper dies
// or stops answering, this core has the attempt swept: all its processes are killed, and a second keeper is
// started if there is something to clean up. It takes events and the time, and returns effects for its shell.
//
//   start or adopt ──► kLinked ── the keeper reports the end and exits ─────────────────► kFinished
//                       ▲   │ it is lost                                                   ▲   ▲
//                       │   ▼                                                              │   │
//                       │  kReadingRecord ── it had written its exit record ───────────────┘   │
//                       │   │                                                                  │
//      a second keeper  │   ▼                                                                  │
//      cleans up        └─ kKilling ── nothing is left, or the kill timeout has passed ────────┘
//                           ▲   │ processes were found
//                           │   ▼
//                          kPausing
#pragma once

#include <map>
#include <optional>
#include <utility>
#include <variant>
#include <vector>

#include "libbase/ids.hpp"
#include "libbase/time/stability_poller.hpp"
#include "scored/attempt/keeper.pb.h"

namespace sc {

namespace supervisor_effect {
// Forks a keeper and links to it. If that fails, the shell answers with on_spawn_failed().
struct SpawnKeeper {
  pb::KeeperStart start;
};
// Closes the socket to the keeper. The shell must pass on nothing more from it.
struct Unlink {
  AttemptId attempt;
};
// The shell answers with on_exit_record(), but only after any earlier SpawnKeeper is complete. Otherwise a
// keeper could be forked after the sweep.
struct ReadExitRecord {
  AttemptId attempt;
};
// Sends SIGKILL to the keeper and every process of the attempt. The shell answers with on_killed().
struct KillProcesses {
  AttemptId attempt;
};
// These two go to NodeCore.
struct ReportStatus {
  pb::KeeperStatus status;
};
struct ReportFinished {
  pb::AttemptReport report;
};
}  // namespace supervisor_effect

using SupervisorEffect = std::variant<supervisor_effect::SpawnKeeper, supervisor_effect::Unlink,
                                      supervisor_effect::ReadExitRecord, supervisor_effect::KillProcesses,
                                      supervisor_effect::ReportStatus, supervisor_effect::ReportFinished>;

// The caller calls take_effects() after each event, and step() at next_deadline().
class SupervisorCore {
 public:
  SupervisorCore(std::string node, Duration kill_timeout)
      : node_(std::move(node)), kill_timeout_(kill_timeout) {}

  // Takes over an attempt that was found in the state folder. `is_linked` says whether its socket connected.
  void adopt(AttemptId attempt, bool is_linked, TimePoint now);
  void start(pb::KeeperStart start);
  // Gives up on the keeper, and kills it with all that it started.
  void sweep(AttemptId attempt);
  void forget(AttemptId attempt) { keepers_.erase(attempt); }

  // `why` continues "scored on n1 ".
  void on_spawn_failed(AttemptId attempt, std::string_view why, TimePoint now);
  void on_status(AttemptId attempt, const pb::KeeperStatus& status, TimePoint now);
  void on_link_closed(AttemptId attempt);
  void on_exit_record(AttemptId attempt, const std::optional<pb::AttemptReport>& record, TimePoint now);
  // `found` describes the processes that were still there to be killed. It is empty if there were none.
  void on_killed(AttemptId attempt, const std::string& found, TimePoint now);

  // Returns the effects of the events so far. It looks at no deadline, because after a stall of scored, other
  // keepers' messages may still be waiting to be read.
  std::vector<SupervisorEffect> take_effects() { return std::exchange(effects_, {}); }
  // Acts on the deadlines that have passed, and returns all the effects.
  std::vector<SupervisorEffect> step(TimePoint now);
  TimePoint next_deadline() const;

  // Returns whether an attempt from the state folder has not been reported yet.
  bool is_adopting() const;
  // Returns whether the attempt is on this node and has not finished.
  bool is_active(AttemptId attempt) const;
  // Returns what the attempt's keeper last said, which is empty for an unknown attempt.
  const pb::KeeperStatus& status(AttemptId attempt) const;

 private:
  enum class State : std::uint8_t { kLinked, kReadingRecord, kKilling, kPausing, kFinished };

  struct Supervised {
    State state = State::kLinked;
    TimePoint deadline = kNever;  // When the present state has lasted too long, or the pause ends.
    bool is_being_adopted = false;
    pb::KeeperStatus status;
    std::optional<StabilityPoller> sweep;
    // What a second keeper would be started with. It holds the job's variables, so it is never written to disk.
    std::optional<pb::KeeperStart> replacement;
  };

  bool is_in(AttemptId attempt, State state) const;
  void kill_processes(AttemptId attempt, TimePoint now);
  void clean_up(AttemptId attempt, pb::AttemptReport report, TimePoint now);
  void finish(AttemptId attempt, const pb::AttemptReport& report);
  pb::AttemptReport failure_report(AttemptId attempt, std::string why, TimePoint now) const;

  std::string node_;
  Duration kill_timeout_;
  std::map<AttemptId, Supervised> keepers_;
  std::vector<SupervisorEffect> effects_;
};

}  // namespace sc
