// Finds out how the fabric is now, on this host or on every node.
#pragma once

#include "libbase/os/files.hpp"
#include "libtopo/fabric.hpp"

namespace sc {

class Session;

// Surveys this host without sending any IP packet. An empty path means the real sysfs. It reaps every child of
// this process.
Result<topo::Fabric> survey_this_host(const Path& sysfs);
// Asks each scored, and needs no watcher. A node that fails becomes a gap; it is an error if all do.
Result<topo::Fabric> survey_cluster(Session& session, bool with_probes);

}  // namespace sc
