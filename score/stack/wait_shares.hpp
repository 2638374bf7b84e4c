// Counts in how many of several samples each rank waits for its peers. Unlike the watcher's look from outside,
// this also finds the straggler among ranks that wait by spinning, as those of MPI do.
#pragma once

#include "score/stack/job_stacks.hpp"

namespace sc {

class WaitShares {
 public:
  void add(const JobStacks& sample);
  // Returns the verdict and the shares. `last` is any of the samples.
  std::string text(const JobStacks& last) const;

 private:
  struct Count {
    std::uint32_t seen = 0;
    std::uint32_t waiting = 0;

    std::uint32_t percent() const { return 100 * waiting / seen; }
  };

  std::uint32_t samples_ = 0;
  std::map<std::string, std::map<std::uint32_t, Count>> by_role_;
};

}  // namespace sc
