// This node's keepers: starting, adopting and talking to them, and cleaning up after one that died.
// Whatever can block runs on a worker.
#pragma once

#include <deque>
#include <map>

#include "libbase/time/stability_poller.hpp"
#include "libcomm/loop/worker.hpp"
#include "scored/attempt/cgroup_support.hpp"
#include "scored/supervisor/keeper_link.hpp"
#include "scored/supervisor/sweep.hpp"

namespace sc {

struct KeeperSettings {
  std::string node;
  Path state_folder;
  CgroupSupport cgroups;  // its folder is empty if there is none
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
  };

  Keepers(EventLoop& loop, KeeperSettings settings, Handlers handlers);

  // Calls `done` once the handlers have heard of every attempt in the state folder.
  void adopt(Callback done);
  void start(pb::Launch launch);
  // The callback hears of each start before the attempt has any file.
  void on_start(std::function<void(AttemptId)> callback) { on_start_ = std::move(callback); }
  void tell(AttemptId attempt, const pb::Control& control);
  void send(AttemptId attempt, const pb::ToKeeper& message);
  void freeze(AttemptId attempt);
  void sweep(AttemptId attempt);
  void forget(AttemptId attempt);

  // Whether its output can still grow.
  bool is_active(AttemptId attempt) const;
  // What its keeper last said. Empty for an attempt that is not here.
  const pb::KeeperStatus& status(AttemptId attempt) const;
  // Whether a start has been noted, or is about to be, with its keeper not yet forked.
  bool is_starting() const { return starting_ > 0; }
  // What to repeat to a watcher that may have missed it.
  std::vector<pb::Exchange> recent_contributions() const;
  const Path& state_folder() const { return settings_.state_folder; }

 private:
  struct Entry {
    explicit Entry(EventLoop& loop) : timer(loop), sweeper(loop) {}

    std::unique_ptr<KeeperLink> link;
    pb::KeeperStatus status;
    std::deque<pb::Exchange> contributions;
    // Only in memory, as it holds the job's variables.
    std::optional<pb::KeeperStart> start_for_tidying;
    Timer timer;
    Worker sweeper;  // its own, as reading a stuck process's /proc files can hang
    bool being_adopted = false;
    bool sweeping = false;
    bool finished = false;
  };

  AttemptFiles files(AttemptId attempt) const { return {settings_.state_folder, attempt}; }
  Entry& add(AttemptId attempt);
  void run_keeper(AttemptId attempt, pb::KeeperStart start);
  void link(AttemptId attempt, Fd socket);
  void on_message(AttemptId attempt, const pb::FromKeeper& message);
  void on_link_closed(AttemptId attempt);
  void sweep_round(AttemptId attempt, StabilityPoller poller);
  void on_swept(AttemptId attempt, StabilityPoller poller, const std::string& survivors);
  void tidy_up(AttemptId attempt, pb::AttemptReport report);
  void finish(AttemptId attempt, const pb::AttemptReport& report);
  void mark_adopted(Entry& entry);
  pb::AttemptReport failed(AttemptId attempt, pb::AttemptReport::Phase phase, std::string why) const;

  EventLoop& loop_;
  KeeperSettings settings_;
  Handlers handlers_;
  Pids bystanders_;
  std::map<AttemptId, Entry> entries_;
  std::size_t starting_ = 0;
  std::size_t being_adopted_ = 0;
  Callback on_adopted_;
  std::function<void(AttemptId)> on_start_;
  Timer prune_timer_;
  // Separate, so that a freeze never waits for a disk, nor a start for a clean-up.
  Worker starter_, freezer_, cleaner_;
};

}  // namespace sc
