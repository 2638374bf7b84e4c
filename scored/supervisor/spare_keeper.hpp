// One keeper that is started ahead, so that the node's next attempt does not wait for a program to load. It has
// no files and no cgroup, and leaves with scored.
#pragma once

#include <sys/resource.h>

#include <optional>
#include <vector>

#include "libcomm/loop/worker.hpp"

namespace sc {

class SpareKeeper {
 public:
  struct Started {
    Fd socket;         // The attempt is handed over on this. That fails if the keeper has died.
    std::string mark;  // Its command line has this in place of the attempt's mark.
  };

  // `starter` is the thread that forks keepers.
  SpareKeeper(EventLoop& loop, Worker& starter, std::string node);

  // Returns the keeper, if one is waiting, and has the next one started a little later.
  std::optional<Started> take();

 private:
  void start();

  Worker& starter_;
  std::string node_;
  std::optional<Started> waiting_;
  std::vector<rlim_t> its_limits_;
  Timer timer_;
};

}  // namespace sc
