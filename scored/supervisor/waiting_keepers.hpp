// The keepers that hold standby interpreters for attempts to come. They have no files and run nothing of a job,
// so a new scored need not adopt them: they leave with this one, and the watcher orders them again.
#pragma once

#include <map>
#include <optional>

#include "libbase/ids.hpp"
#include "libcomm/loop/worker.hpp"
#include "scored/attempt/keeper.pb.h"

namespace sc {

// Starts a keeper that waits on `socket` for its attempt, and returns whether that worked. It can block.
bool spawn_waiting_keeper(const std::string& mark, const Fd& socket);

class WaitingKeepers {
 public:
  explicit WaitingKeepers(EventLoop& loop) : loop_(loop), starter_(loop), cleaner_(loop) {}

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
    bool has_started = false;
  };

  Result<> start_keeper(AttemptId attempt, const pb::KeeperStart& start);
  void follow_news(AttemptId attempt);

  EventLoop& loop_;
  Worker starter_, cleaner_;
  std::map<AttemptId, Waiting> waiting_;
};

}  // namespace sc
