// The node's half of the argument that two attempts of a job never run at once. The watcher's half is in
// scwatch/core/leases/leases.hpp.
//
// The watcher may start a job's next attempt without hearing from a node, once a whole timeout has passed since
// it heard the last heartbeat that it granted. The node must have frozen the old ranks by then, with no help
// from the watcher. It does so in four steps, which this file follows in order:
//
//   1. scored stamps each heartbeat with the node's clock.
//   2. The answer echoes the stamp, and grants attempts 3/4 of the timeout, counted from that stamp.
//   3. The keeper starts or thaws ranks only before the grant ends, and freezes them when it does.
//   4. scored watches the same deadline, so the ranks freeze if either of the two processes gets the CPU.
//
// The stamp was made before the watcher heard it, so the node's count began before the watcher's, and is also
// shorter. No two clocks are compared. The last quarter covers a slow keeper and clocks that drift apart.
#pragma once

#include <cstdint>

#include "libbase/time/time.hpp"
#include "libcomm/proto/node.pb.h"
#include "scored/attempt/keeper.pb.h"

namespace sc {

// Returns whether the attempt's ranks may run only under a grant. The watcher waives that for an attempt that
// no other can overlap. If the launch does not say, the answer is yes: a needless freeze breaks no promise.
bool is_leased(const pb::Launch& launch);

// Step 1. Makes the stamps of one scored's heartbeats.
class HeartbeatStamps {
 public:
  // Returns the stamp of a heartbeat that is about to be sent. No two are equal, as they order the heartbeats.
  TimePoint next(TimePoint now);
  TimePoint last() const { return last_; }

 private:
  TimePoint last_;
};

// Step 2. Returns whether the answer echoes a stamp of this very process. Any other stamp may have been read
// from another clock, such as the one from before a reboot, so the whole answer must be ignored.
bool answers_this_daemon(const pb::Answer& answer, const pb::Heartbeat& identity);

// Returns whether the assignment was made for this boot of the node. An earlier boot may have run the attempt,
// and the node would no longer know it, so such an assignment must be ignored.
bool is_for_this_boot(const pb::Assignment& assignment, const pb::Heartbeat& identity);

// Returns when the assignment's grant ends, which is long ago if it has none. The time at which the answer
// arrived plays no part, so an answer that was delayed or repeated cannot lengthen a lease.
TimePoint end_of_grant(const pb::Answer& answer, const pb::Assignment& assignment);

// Step 3. The keeper's copy of an attempt's lease. It keeps working while scored is hung or dead.
class KeeperLease {
 public:
  enum class Verdict : std::uint8_t { kKill, kFreeze, kRun };

  // Begins with no grant, so a leased attempt starts no rank until scored has passed one on.
  explicit KeeperLease(const pb::Launch& launch);

  // An attempt that had no lease takes one if the control says so. It never gives one up.
  void extend(const pb::Control& control);
  // Returns true once for each time that scored may have frozen the ranks itself. The keeper must then count
  // them as frozen, or it would never thaw them. scored never thaws, so thawing has this one judge.
  bool notice_outside_freeze(const pb::Control& control);

  // Decides what must happen to the ranks. Only kRun lets the keeper start, thaw or signal a process, and the
  // keeper asks again with a fresh time before each such act. `must_hold` is any other reason to freeze.
  Verdict judge(bool must_kill, bool must_hold, TimePoint now) const;
  // Returns when the keeper must wake up to freeze the ranks.
  TimePoint end() const { return end_; }

 private:
  TimePoint end_;  // kNever if the attempt is not leased.
  std::uint64_t frozen_token_ = 0;
};

// Step 4. scored's copy of an attempt's lease. It keeps working while the keeper is stopped or starved.
class DaemonLease {
 public:
  enum class Change : std::uint8_t { kNone, kLapsed, kRenewed };

  // Begins with no grant.
  explicit DaemonLease(bool leased = false);
  // Takes over the lease of a keeper that an earlier scored started.
  explicit DaemonLease(const pb::KeeperStatus& adopted);

  void extend(TimePoint grant_end);
  // Makes the attempt leased, if it was not. It runs on under the grants that it has had.
  void take() { end_ = granted_until_; }
  // Returns whether a keeper may be started for the attempt.
  bool is_live(TimePoint now) const { return now < end_; }
  // Returns how the lease has changed since the last call. On kLapsed the caller freezes the ranks without the
  // keeper's help, and calls on_frozen() when that is done.
  Change check(TimePoint now);
  void on_frozen() { ++frozen_token_; }
  // Writes down what the keeper's copy must learn: the end of the grant, and whether scored froze the ranks.
  void write_to(pb::Control& control) const;

  TimePoint end() const { return end_; }
  // Returns when check() must next be called.
  TimePoint next_deadline() const { return has_lapsed_ ? kNever : end_; }

 private:
  TimePoint end_;  // kNever if the attempt is not leased.
  TimePoint granted_until_;
  std::uint64_t frozen_token_ = 0;
  bool has_lapsed_ = false;
};

}  // namespace sc
