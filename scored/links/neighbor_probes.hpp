// Finds out which nodes of this node's jobs are out of its reach, and whether the jobs' own traffic suffers.
//
// A round of probes opens a TCP connection to each neighbor, on a worker thread. It is repeated once in each
// timeout, and more often while a neighbor is silent. scwatch/core/recovery/cuts.hpp draws the conclusions.
#pragma once

#include "scored/core/node_core.hpp"
#include "scored/supervisor/keepers.hpp"

namespace sc {

class NeighborProbes {
 public:
  NeighborProbes(EventLoop& loop, const NodeCore& core, const Keepers& keepers, std::string node,
                 Callback on_change)
      : core_(core),
        keepers_(keepers),
        node_(std::move(node)),
        on_change_(std::move(on_change)),
        timer_(loop),
        worker_(loop) {}

  // Adds the findings to a heartbeat, and begins to probe if there are neighbors again.
  void describe(pb::Heartbeat& heartbeat);

 private:
  struct Finding {
    pb::Unreached unreached;
    TimePoint found_at;
  };

  Duration probe_limit() const { return std::max<Duration>(core_.timeout() / 3, 300ms); }
  void begin_round();
  void finish_round(const Words& probed, const std::vector<pb::Unreached>& silent);

  const NodeCore& core_;
  const Keepers& keepers_;
  std::string node_;
  Callback on_change_;
  std::map<std::string, Finding> findings_;  // By the neighbor's name.
  Words last_probed_;
  bool is_probing_ = false;
  Timer timer_;
  Worker worker_;
};

}  // namespace sc
