// Reads the stacks of one rank, the most telling first. Any step can hang on a stuck process, so what has been
// read so far is at hand all the time.
#pragma once

#include <mutex>

#include "libcomm/proto/stacks.pb.h"
#include "scored/attempt/rank_target.hpp"
#include "scored/stack/py_spy.hpp"

namespace sc {

class RankReader {
 public:
  RankReader(RankTarget target, int tracer);

  void run();
  // May be called from any thread.
  pb::RankStacks so_far() const;

 private:
  Pids list_processes() const;
  void read_process(pb::ProcessStacks& process);
  void add_python(const TracedProcess& traced, pb::ProcessStacks& process);
  void publish(bool is_done = false);

  RankTarget target_;
  int tracer_;
  pb::RankStacks found_;
  mutable std::mutex mutex_;
  pb::RankStacks published_;
};

}  // namespace sc
