// The tables of `score top`. Each starts with its heading, and has trouble first.
#pragma once

#include <deque>

#include "score/status/status_rows.hpp"

namespace sc {

enum class NodeOrder : std::uint8_t { kTrouble, kLoad, kFreeMemory, kDelay };

Lines node_panel(const pb::Status& status, NodeOrder order);
// A row for each group of like nodes, with the highest load and delay, and the least free memory.
Lines folded_node_panel(const pb::Status& status);
// A cable with both ends known is listed once.
Lines cable_panel(const pb::Status& status, bool only_trouble);
Lines job_panel(const pb::Status& status);
// The newest first.
Lines event_panel(const std::deque<pb::Event>& events);

// "3 nodes: 1 lost, 2 up   jobs: 1 running"
std::string summary_of(const pb::Status& status);
// Local time, "07:24:20".
std::string time_of_day(std::int64_t unix_ms);

}  // namespace sc
