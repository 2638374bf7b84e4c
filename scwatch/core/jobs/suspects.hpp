// What a job remembers of where it has failed, so that its next attempts can go elsewhere. A suspect is a node
// on which attempts have failed first, or a pair of nodes that could not reach each other.
#pragma once

#include <functional>

#include "libbase/text/text.hpp"
#include "scwatch/core/state/records.pb.h"

namespace sc {

// A job remembers only its latest suspects.
inline constexpr int kMaxSuspects = 16;

inline bool is_pair(const pb::Suspect& suspect) { return suspect.nodes_size() == 2; }
bool involves(const pb::Suspect& suspect, std::string_view node);
// Returns the pair of nodes in two rows of the job's open attempt.
pb::Suspect pair_in_rows(const pb::JobRecord& record, int row, int other_row, bool is_certain);
// Returns words such as "n1 and n2 cannot reach each other".
std::string describe_cut(const pb::Suspect& pair);

// These two keep the list in the job's view in step.
void count_failure(pb::JobRecord& record, pb::Suspect suspect);
void forget_suspects(pb::JobRecord& record, const std::function<bool(const pb::Suspect&)>& is_cleared);

// Returns the nodes that the next attempt should do without. If it cannot avoid them all, it gives up the first
// ones first. `is_free` says whether the attempt could have a node at all.
Words nodes_to_avoid(const pb::JobSpec& spec, const pb::JobRecord& record,
                     const std::function<bool(const std::string&)>& is_free);

}  // namespace sc
