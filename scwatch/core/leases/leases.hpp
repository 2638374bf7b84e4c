// The watcher's side of the main promise: no process of an attempt runs after the job's next attempt has
// started. The node's side is scored/core/lease.hpp, and docs/design/leases.md puts the two together.
//
// A node that has fallen silent cannot tell us that its ranks have stopped. So a node runs the ranks of a
// leased attempt only while it has a grant from us, and freezes them by itself when the grant runs out. With T
// for the config's timeout:
//
//   node      stamps a heartbeat ------------- 3/4 T -------------> freezes the ranks, unless granted again
//   watcher        hears it, and grants ------------------ T ------------------> the attempt is fenced there
//
// The node counts from before it sent the heartbeat, and we count from after we heard it, each on our own
// clock. So the node's deadline comes at least T/4 before ours, however long either message takes, and no two
// clocks are compared. That last quarter covers a keeper that is slow to get the CPU.
//
// The next attempt may start once every node of the last one has either reported it gone or is fenced. The
// numbered rules in leases.cpp keep this true through slow commits, reboots, restarts and stalls.
#pragma once

#include <map>
#include <vector>

#include "scwatch/core/nodes/nodes.hpp"

namespace sc {

// A `row` is the index of a row in the attempt's plan, and so names one of its nodes.
class Leases {
 public:
  Leases(Context& context, const Nodes& nodes);

  // Starts to keep the leases of an attempt that this watcher has just placed.
  void open(const pb::Attempt& attempt);
  // Does the same for an open attempt in the store, which an earlier watcher may have granted.
  void inherit(const pb::Attempt& attempt);
  // Ends all grants for the attempt. Call it when the end is decided, and do not wait for the commit.
  void close(AttemptId attempt) { open_.erase(attempt); }
  bool is_open(AttemptId attempt) const { return open_.contains(attempt); }

  // Returns whether a daemon with this boot id may take the node's name.
  bool may_claim_name(const Node& node, const std::string& boot_id) const;
  // Notes that the node's newest heartbeat has just been heard. Grants answer that heartbeat.
  void on_heartbeat(const Node& node) { heard_[node.index()] = context_.now(); }
  // Returns whether the attempt is open, and the row's node still has the boot id that it was placed on.
  bool is_on_same_boot(AttemptId attempt, int row) const;

  // Grants the attempt more time on the row's node, if it may have any. Returns whether it did.
  bool grant(AttemptId attempt, int row);
  // Returns for how long after the stamp of the node's newest heartbeat a grant lets the ranks run.
  Duration grant_length(const Node& node) const;
  // Ends the grants for one row, on which processes have outlived SIGKILL.
  void withhold(AttemptId attempt, int row) { lease_of(attempt, row).withheld = true; }

  // Returns whether the heartbeat was made after its node had applied this version of our list.
  bool has_applied(const pb::Heartbeat& heartbeat, std::uint64_t version) const;
  // Returns the time from which no grant can let the row's ranks run.
  TimePoint fenced_at(AttemptId attempt, int row) const { return lease_of(attempt, row).fenced_at; }
  bool is_fenced(AttemptId attempt, int row) const { return context_.now() >= fenced_at(attempt, row); }
  // Returns whether the site's fence_command must succeed on the row's node before the next attempt.
  bool needs_fence_command(AttemptId attempt, int row) const;
  void on_fence_command_succeeded(const Node& node);
  // Returns the rows on which the attempt can still run. The job's next attempt must wait until there are none.
  std::vector<int> rows_that_may_run(const pb::Attempt& attempt) const;

  // Stores a timeout that the config has lowered, once that is safe.
  void lower_stored_timeout();
  // Takes account of a time for which this watcher did not run. Returns for how long leased ranks were frozen.
  Duration on_stall(Duration stall);

 private:
  struct Lease {
    const Node* node = nullptr;
    std::string boot_id;
    TimePoint fenced_at;
    bool fenced_by_command = false;
    bool withheld = false;
  };

  Lease& lease_of(AttemptId attempt, int row) { return open_.at(attempt).at(static_cast<std::size_t>(row)); }
  const Lease& lease_of(AttemptId attempt, int row) const {
    return open_.at(attempt).at(static_cast<std::size_t>(row));
  }

  Context& context_;
  const Nodes& nodes_;
  TimePoint inherited_grants_end_;
  std::vector<TimePoint> heard_;  // When each node's newest heartbeat was heard, by the node's index.
  std::map<AttemptId, std::vector<Lease>> open_;
};

}  // namespace sc
