// Fetches the stacks of all of an attempt's ranks from its nodes.
#pragma once

#include <map>

#include "libcomm/proto/stacks.pb.h"
#include "libcomm/proto/status.pb.h"

namespace sc {

class Session;

struct JobStacks {
  pb::JobView job;
  pb::Attempt attempt;
  bool are_saved = false;                      // They are from before the stop of an attempt that hung.
  std::vector<pb::RankStacks> ranks;           // In their order.
  std::map<std::string, std::string> missing;  // Why a node gave none, by its name.
};

JobStacks fetch_stacks(Session& session, const pb::JobView& job, const pb::Attempt& attempt, bool saved);

}  // namespace sc
