// scored's end of one visit to a keeper's door.
#pragma once

#include "libcomm/loop/event_loop.hpp"
#include "scored/attempt/keeper.pb.h"

namespace sc {

struct KeeperDoor {
  std::string name;
  pid_t keeper = 0;
};

// Destroying it ends the visit, which hangs up on a shell.
class KeeperVisit {
 public:
  // Gets the shell's wait status, or why there is none. It may destroy the visit.
  using EndHandler = std::function<void(const Result<int>&)>;

  Result<> begin(EventLoop& loop, const KeeperDoor& door, const pb::Visit& visit, const std::vector<int>& files,
                 EndHandler on_end);

 private:
  std::unique_ptr<FdWatch> connection_;
};

}  // namespace sc
