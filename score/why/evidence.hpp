// Fetches what `score why` needs from the nodes: a rank's last lines, the stacks of a hang, and the daemons'
// flight records.
#pragma once

#include "score/client/node_query.hpp"
#include "score/why/report.hpp"
#include "score/why/trace_json.hpp"

namespace sc {

// Fetches the stacks of a hang, and the last words of the rank that explains the failure best. These may show
// which rank is to blame, and `found` is then changed to say so. A silent node is soon given up.
Evidence fetch_evidence(Session& session, Diagnosis& found);

// Takes each daemon's records as they arrive, because those of a large cluster do not all fit in memory.
using RunsHandler = std::function<void(const std::string& name, Result<Runs>)>;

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
