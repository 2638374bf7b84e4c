// Decides how `score status` and `score top` describe watchers, nodes and jobs, and which they put first.
#pragma once

#include "libcomm/proto/status.pb.h"
#include "score/status/styled_text.hpp"

namespace sc {

using NodeViews = std::vector<const pb::NodeView*>;
using JobViews = std::vector<const pb::JobView*>;

// Lists the watchers and their trouble. It is empty for one watcher that is well.
Lines watcher_lines(const pb::Status& status);

// Returns a text such as "up,drained".
std::string state_words(const pb::NodeView& node);
std::string reason_words(const pb::NodeView& node);
TextStyle style_of(const pb::NodeView& node);
// Returns the nodes with the worst first, and otherwise in the config's order.
NodeViews nodes_by_urgency(const pb::Status& status);
// Groups the nodes that have equal keys. The groups are in the order of their first nodes.
std::vector<NodeViews> group_nodes(const NodeViews& nodes, Words (*key)(const pb::NodeView&));
std::string folded_names(const NodeViews& nodes);

// Returns the jobs that are held up, then those that run, then the queue by priority, then the latest to end.
JobViews jobs_by_urgency(const pb::Status& status);
TableRow job_row(const pb::JobView& job);
// Returns a heading and those jobs, with only the last `max_ended` that ended.
Table job_table(const pb::Status& status, std::size_t max_ended);

}  // namespace sc
