// The names of states and causes, as users and their programs read them.
#pragma once

#include <string>

#include "libbase/text/text.hpp"
#include "libcomm/proto/status.pb.h"

namespace sc {

inline std::string name_of(pb::JobState state) { return to_lower(pb::JobState_Name(state)); }
inline std::string name_of(pb::NodeState state) { return to_lower(pb::NodeState_Name(state)); }
inline std::string name_of(pb::LossCause cause) { return to_lower(pb::LossCause_Name(cause)); }

inline bool has_ended(pb::JobState state) {
  return state == pb::DONE || state == pb::FAILED || state == pb::CANCELLED;
}

inline Words nodes_of(const pb::Attempt& attempt) {
  Words names;
  for (const auto& row : attempt.plan()) names.push_back(row.node());
  return names;
}

}  // namespace sc
