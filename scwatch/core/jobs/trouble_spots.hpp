// What a job remembers of where it has failed, so that its next attempts can go elsewhere. A trouble spot is a
// node on which attempts have failed first, or a pair of nodes that could not reach each other.
#pragma once

#include <functional>

#include "libbase/text/text.hpp"
#include "scwatch/core/state/records.pb.h"

namespace sc {

// A job remembers only its latest trouble spots.
inline constexpr int kMaxTroubleSpots = 16;

inline bool is_pair(const pb::TroubleSpot& spot) { return spot.nodes_size() == 2; }
bool involves(const pb::TroubleSpot& spot, std::string_view node);
// Returns the pair of nodes in two rows of the job's open attempt.
pb::TroubleSpot pair_in_rows(const pb::JobRecord& record, int row, int other_row, bool is_certain);
// Returns words such as "n1 and n2 cannot reach each other".
std::string describe_cut(const pb::TroubleSpot& pair);

// These two keep the list in the job's view in step.
void count_failure(pb::JobRecord& record, pb::TroubleSpot spot);
void forget_trouble_spots(pb::JobRecord& record, const std::function<bool(const pb::TroubleSpot&)>& is_cleared);

// Returns the nodes that the next attempt should do without. If it cannot avoid them all, it gives up the first
// ones first. `is_free` says whether the attempt could have a node at all.
Words nodes_to_avoid(const pb::JobSpec& spec, const pb::JobRecord& record,
                     const std::function<bool(const std::string&)>& is_free);

}  // namespace sc
