// The keepers that hold standby interpreters for attempts to come. They have no files and run nothing of a job,
// so a new scored need not adopt them: they leave with this one, and the watcher orders them again.
#pragma once

#include <map>
#include <optional>

#include "libbase/ids.hpp"
#include "libcomm/loop/worker.hpp"
#include "scored/attempt/keeper.pb.h"

namespace sc {

// Has `starter` fork a keeper that waits for its attempt, and returns the socket on which it waits. An attempt
// is handed over on the same thread, and so after the fork. If that has failed, it finds the socket closed.
Result<Fd> start_waiting_keeper(Worker& starter, std::string mark);

class WaitingKeepers {
 public:
  // `starter` is the thread that forks keepers.
  WaitingKeepers(EventLoop& loop, Worker& starter) : loop_(loop), starter_(starter), cleaner_(loop) {}

  // Starts the attempt's keeper if it has none yet, and passes the order on.
  void order(pb::KeeperStart start);
  void drop(const std::function<bool(AttemptId)>& is_useless);

  std::optional<std::string> cgroup_of(AttemptId attempt) const;
  // Returns the socket on which to give a keeper its attempt, which is closed if none waits for it.
  Fd take(AttemptId attempt);

 private:
  struct Waiting {
    JobId job{};
    std::string cgroup;
    std::unique_ptr<FdWatch> socket;
  };

  Result<> start_keeper(AttemptId attempt, const pb::KeeperStart& start);
  void follow_news(AttemptId attempt);

  EventLoop& loop_;
  Worker& starter_;
  Worker cleaner_;
  std::map<AttemptId, Waiting> waiting_;
};

}  // namespace sc
