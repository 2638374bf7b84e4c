// The shell of SupervisorCore. It forks this node's keepers, talks to them, and freezes or kills their
// processes. Whatever can block runs on a worker thread.
#pragma once

#include <map>

#include "libcomm/loop/worker.hpp"
#include "scored/attempt/cgroup_support.hpp"
#include "scored/core/supervisor_core.hpp"
#include "scored/supervisor/keeper_link.hpp"
#include "scored/supervisor/spare_keeper.hpp"
#include "scored/supervisor/sweep.hpp"
#include "scored/supervisor/waiting_keepers.hpp"

namespace sc {

struct KeeperSettings {
  std::string node;
  Path state_folder;
  CgroupSupport cgroups;  // Its folder is empty if the host offers no cgroup.
  Duration kill_timeout;
  std::uint64_t output_limit;
  std::uint64_t open_file_limit;
};

class Keepers {
 public:
  struct Handlers {
    std::function<void(const pb::KeeperStatus&)> on_status;
    std::function<void(const pb::AttemptReport&)> on_finished;
    std::function<void(const pb::Exchange&)> on_contribution;
    std::function<void(AttemptId)> on_frozen;
    std::function<void(AttemptId, const pb::LastRecords&)> on_last_records;
  };

  Keepers(EventLoop& loop, KeeperSettings settings, Handlers handlers);

  // Calls `done` once the handlers have heard of every attempt in the state folder. It may wait for the disk,
  // so it must be called before the first heartbeat.
  void adopt(Callback done);
  void start(pb::Launch launch);
  // Has a keeper hold standby interpreters for an attempt that is foretold, or tells it of more to import.
  void stand_by(pb::Launch launch) { waiting_.order(make_start(std::move(launch))); }
  void drop_standbys(const std::function<bool(AttemptId)>& is_useless) { waiting_.drop(is_useless); }
  // Sets a callback that hears of each start before the attempt has any file.
  void on_start(std::function<void(AttemptId)> callback) { on_start_ = std::move(callback); }
  // These two do nothing if the attempt's keeper is gone.
  void tell(AttemptId attempt, const pb::Control& control);
  void send(AttemptId attempt, const pb::ToKeeper& message);
  // These three carry out the effects of NodeCore that have the same names.
  void freeze(AttemptId attempt);
  void sweep(AttemptId attempt);
  void forget(AttemptId attempt);

  // Returns whether the attempt's output can still grow.
  bool is_active(AttemptId attempt) const { return core_.is_active(attempt); }
  // Returns what the attempt's keeper last said, which is empty for an unknown attempt.
  const pb::KeeperStatus& status(AttemptId attempt) const { return core_.status(attempt); }
  // Returns whether a keeper is about to be forked. If scored exited now, its attempt would fail.
  bool is_starting() const { return starting_ > 0; }
  const Path& state_folder() const { return settings_.state_folder; }

 private:
  AttemptFiles files(AttemptId attempt) const { return {settings_.state_folder, attempt}; }
  std::string mark(AttemptId attempt) const { return attempt_mark(attempt, settings_.node); }
  pb::KeeperStart make_start(pb::Launch launch) const;
  void on_deadline();
  void step();
  void carry_out(SupervisorEffect& effect);
  void spawn_keeper(pb::KeeperStart start);
  void link(AttemptId attempt, Fd socket);
  void read_exit_record(AttemptId attempt);
  void kill_processes(AttemptId attempt);
  void tidy();

  EventLoop& loop_;
  KeeperSettings settings_;
  Handlers handlers_;
  SupervisorCore core_;
  Pids bystanders_;
  std::map<AttemptId, KeeperLink> links_;
  std::size_t starting_ = 0;
  Callback on_adopted_;
  std::function<void(AttemptId)> on_start_;
  Timer timer_;
  std::vector<AttemptId> forgotten_;  // Their files have yet to be removed.
  Timer tidy_timer_;
  Timer prune_timer_;
  // There are three threads, so that a freeze never waits for a disk, nor a start for the removal of files.
  Worker starter_, freezer_, cleaner_;
  WaitingKeepers waiting_;
  SpareKeeper spare_;
  // Each sweep has a thread of its own, because reading the /proc files of a stuck process can hang.
  std::map<AttemptId, Worker> sweepers_;
};

}  // namespace sc
