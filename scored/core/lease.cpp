#include "scored/core/lease.hpp"

#include <algorithm>

namespace sc {

bool is_leased(const pb::Launch& launch) { return !launch.has_leased() || launch.leased(); }

TimePoint HeartbeatStamps::next(TimePoint now) {
  last_ = std::max(now, last_ + 1ns);
  return last_;
}

bool answers_this_daemon(const pb::Answer& answer, const pb::Heartbeat& identity) {
  return answer.daemon_id() == identity.daemon_id();
}

bool is_for_this_boot(const pb::Assignment& assignment, const pb::Heartbeat& identity) {
  return assignment.boot_id() == identity.boot_id();
}

TimePoint end_of_grant(const pb::Answer& answer, const pb::Assignment& assignment) {
  return assignment.granted() ? from_stamp(answer.echo() + answer.lease()) : TimePoint();
}

KeeperLease::KeeperLease(const pb::Launch& launch) : end_(is_leased(launch) ? TimePoint() : kNever) {}

void KeeperLease::extend(const pb::Control& control) {
  if (control.take_lease() && end_ == kNever) end_ = TimePoint();
  end_ = std::max(end_, from_stamp(control.lease_until()));
}

bool KeeperLease::notice_outside_freeze(const pb::Control& control) {
  const bool has_changed = control.frozen_token() != frozen_token_;
  frozen_token_ = control.frozen_token();
  return has_changed;
}

KeeperLease::Verdict KeeperLease::judge(bool must_kill, bool must_hold, TimePoint now) const {
  // SIGKILL works on a frozen process, so ranks whose lease has lapsed can die without running again.
  if (must_kill) return Verdict::kKill;
  // An orderly stop is no exception: ranks that handle the stop signal are running, and so need a grant.
  if (now >= end_ || must_hold) return Verdict::kFreeze;
  return Verdict::kRun;
}

DaemonLease::DaemonLease(bool leased) : end_(leased ? TimePoint() : kNever) {}

DaemonLease::DaemonLease(const pb::KeeperStatus& adopted)
    : end_(adopted.leased() ? from_stamp(adopted.control().lease_until()) : kNever),
      granted_until_(from_stamp(adopted.control().lease_until())),
      // The earlier scored may have frozen the ranks, and died before it told the keeper.
      frozen_token_(adopted.control().frozen_token() + 1) {}

// Answers can overtake each other on two paths. Each grant is safe by itself, so the latest end counts.
void DaemonLease::extend(TimePoint grant_end) {
  granted_until_ = std::max(granted_until_, grant_end);
  end_ = std::max(end_, grant_end);
}

DaemonLease::Change DaemonLease::check(TimePoint now) {
  const bool had_lapsed = has_lapsed_;
  has_lapsed_ = !is_live(now);
  if (has_lapsed_ == had_lapsed) return Change::kNone;
  return has_lapsed_ ? Change::kLapsed : Change::kRenewed;
}

void DaemonLease::write_to(pb::Control& control) const {
  if (end_ != kNever) control.set_lease_until(to_stamp(end_));
  control.set_frozen_token(frozen_token_);
}

}  // namespace sc
