// How `score status` and `score top` word nodes and jobs, and which they put first.
#pragma once

#include "libcomm/proto/status.pb.h"
#include "score/client/tone.hpp"

namespace sc {

// Cells and text are printable.
struct TableRow {
  Words cells;
  Tone tone = Tone::kPlain;
};
struct TextLine {
  std::string text;
  Tone tone = Tone::kPlain;
};
using Table = std::vector<TableRow>;
using Lines = std::vector<TextLine>;
using NodeViews = std::vector<const pb::NodeView*>;

Lines to_lines(const Table& table);

// "up,drained"
std::string state_words(const pb::NodeView& node);
std::string reason_words(const pb::NodeView& node);
Tone tone_of(const pb::NodeView& node);
// The worst first, and otherwise in the config's order.
NodeViews nodes_by_urgency(const pb::Status& status);
// Keeps the order of each group's first.
std::vector<NodeViews> group_nodes(const NodeViews& nodes, Words (*key)(const pb::NodeView&));
std::string folded_names(const NodeViews& nodes);

// A heading, then the jobs that are held up, running and queued, then the last `max_ended` that ended.
Table job_table(const pb::Status& status, std::size_t max_ended);

}  // namespace sc
