// The names of states and causes, as users and their programs read them.
#pragma once

#include <array>
#include <string>

#include "libbase/text/text.hpp"
#include "libcomm/proto/status.pb.h"

namespace sc {

inline std::string name_of(pb::JobState state) { return to_lower(pb::JobState_Name(state)); }
inline std::string name_of(pb::NodeState state) { return to_lower(pb::NodeState_Name(state)); }
inline std::string name_of(pb::LossCause cause) { return to_lower(pb::LossCause_Name(cause)); }
inline std::string name_of(pb::WatcherView::State state) {
  return to_lower(pb::WatcherView::State_Name(state));
}

// Every state of a node, starting with the one that needs the most attention.
inline constexpr std::array kNodeStates{pb::LOST, pb::QUARANTINED, pb::UNSTABLE, pb::ABSENT, pb::UP};
static_assert(kNodeStates.size() == pb::NodeState_ARRAYSIZE, "list the new state in kNodeStates");

inline bool has_ended(pb::JobState state) {
  return state == pb::DONE || state == pb::FAILED || state == pb::CANCELLED;
}

inline Words nodes_of(const pb::Attempt& attempt) {
  Words names;
  for (const auto& row : attempt.plan()) names.push_back(row.node());
  return names;
}

// Returns the nodes of a job's latest attempt, or of an array's running tasks. A queued job has none.
inline Words nodes_of(const pb::JobView& job) {
  if (job.has_array()) return {job.array().nodes().begin(), job.array().nodes().end()};
  return job.state() == pb::QUEUED || job.attempts().empty() ? Words() : nodes_of(*job.attempts().rbegin());
}

}  // namespace sc
