// All that a store holds, in memory, made by applying its commits in order.
#pragma once

#include <map>

#include "scwatch/core/state/records.pb.h"

namespace sc {

class StoreImage {
 public:
  void apply(pb::Batch batch);
  pb::Batch whole() const;
  std::uint64_t version() const { return cluster_.version(); }

 private:
  pb::ClusterRecord cluster_;
  std::map<std::string, pb::NodeRecord> nodes_;
  std::map<std::uint64_t, pb::JobRecord> jobs_;
  std::map<std::uint64_t, pb::JobSpec> specs_;
  std::map<std::uint64_t, pb::Event> events_;
};

}  // namespace sc
