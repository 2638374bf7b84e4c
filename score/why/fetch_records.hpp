// Gets daemons' flight records: from the daemon, or from its host if it does not answer.
#pragma once

#include "score/client/session.hpp"
#include "score/why/trace_json.hpp"

namespace sc {

// Called as each comes, for a large cluster's records do not all fit in memory.
using OnRuns = std::function<void(const std::string& name, Result<Runs>)>;

struct NodeToAsk {
  const NodeConfig* node;
  Duration limit;
};

void ask_nodes_for_records(Session& session, const std::vector<NodeToAsk>& nodes, const OnRuns& on_runs);

struct RecordPlace {
  std::string name;
  Words shell;  // that leads to the daemon's host
  Path folder;
};

void read_records_on_hosts(const std::vector<RecordPlace>& places, const OnRuns& on_runs);

Result<Runs> parse_runs(std::string_view bytes);

}  // namespace sc
