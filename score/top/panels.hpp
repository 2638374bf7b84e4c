// Builds the tables of `score top`. Each starts with its heading, and lists trouble first.
#pragma once

#include <deque>

#include "score/status/status_rows.hpp"

namespace sc {

enum class NodeOrder : std::uint8_t { kTrouble, kLoad, kFreeMemory, kDelay };

Lines node_panel(const pb::Status& status, NodeOrder order);
// Has a row for each group of like nodes, with their highest load and delay, and their least free memory.
Lines folded_node_panel(const pb::Status& status);
// Lists the cables. One whose ends are both known is listed once.
Lines cable_panel(const pb::Status& status, bool only_trouble);
Lines job_panel(const pb::Status& status);
// Lists the events, with the newest first.
Lines event_panel(const std::deque<pb::Event>& events);

// Returns a line such as "Nodes: 1 lost, 2 up   Jobs: 1 running".
std::string summary_of(const pb::Status& status);
// Returns the local time, such as "07:24:20".
std::string time_of_day(std::int64_t unix_ms);

}  // namespace sc
