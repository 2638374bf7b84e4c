// Decides when a job's nodes copy their kept folders, and when those copies make a generation.
//
// A generation is made in a round. The round opens when every node says that its folders are quiet. Each node
// answers with a part that is on two hosts, if its folders have not changed since it said so. So all the parts
// show one moment, although no clocks are compared. docs/design/folders.md has the whole.
#pragma once

#include "scwatch/core/jobs/job.hpp"

namespace sc {

// Acts on what the nodes have reported. The job must be placed, and must have sent or kept folders.
void advance_copies(Context& context, const Nodes& nodes, Job& job);
// Returns a row whose last files are not safe. A job whose ranks have ended is done only if there is none.
std::optional<int> row_without_final_part(const Job& job);
// Returns what one row of the open attempt is told.
pb::CopyOrders copy_orders(const pb::JobRecord& job, int row);

}  // namespace sc
