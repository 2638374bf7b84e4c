// Fetches what `score why` needs from the nodes: a rank's last lines, and the daemons' flight records.
#pragma once

#include "score/client/session.hpp"
#include "score/why/report.hpp"
#include "score/why/trace_json.hpp"

namespace sc {

// Returns the last words of the rank, or of the peer whose crash it died of. A silent node is soon an error.
LastOutput fetch_last_output(Session& session, const pb::Attempt& attempt, const RankOnNode& source);

// Takes each daemon's records as they arrive, because those of a large cluster do not all fit in memory.
using RunsHandler = std::function<void(const std::string& name, Result<Runs>)>;

struct NodeToAsk {
  std::string name;
  Duration limit;
};

void ask_nodes_for_records(Session& session, const std::vector<NodeToAsk>& nodes, const RunsHandler& on_runs);

struct RecordLocation {
  std::string name;
  Words shell;  // The command that starts `sh` on the daemon's host.
  Path folder;
};

// Reads the records of daemons that do not answer, through a shell on their hosts.
void read_records_on_hosts(const std::vector<RecordLocation>& places, const RunsHandler& on_runs);

Result<Runs> parse_runs(std::string_view bytes);

}  // namespace sc
