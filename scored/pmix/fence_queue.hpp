// Turns PMIx fences, which are barriers that exchange data, into rounds of the attempt's all-gather, one at a
// time. It does no I/O, and does not call the PMIx library.
#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <set>

#include "libbase/result.hpp"
#include "scored/pmix/pmix.pb.h"

namespace sc {

class FenceQueue {
 public:
  using Ranks = std::set<std::uint32_t>;  // Empty means the whole job.
  using Done = std::function<void(Result<std::string> everyones_data)>;

  explicit FenceQueue(const pb::PmixJob& job);

  // Queues a fence that all its members on this node have entered. A round needs every node, so a fence among
  // only some of the nodes fails at once.
  void add(const Ranks& members, std::string_view data, Done done);
  // Returns this node's part of the next round, or nothing if no fence waits or a round is under way.
  std::optional<std::string> take_part();
  void on_gathered(const pb::ToPmix::Gathered& everyone);

 private:
  struct Fence {
    // The label starts each node's part, so that two different fences are never taken for one.
    std::string label;
    std::string data;
    Done done;
  };

  std::vector<std::uint32_t> first_ranks_;  // By node, in ascending order.
  std::deque<Fence> fences_;
  bool gathering_ = false;
};

}  // namespace sc
