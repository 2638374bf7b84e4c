// What `score run --dry-run` prints.
#pragma once

#include "libcomm/proto/client.pb.h"

namespace sc {

// Where the ranks would run, and each node's network settings, as a shell would read them.
std::string describe_dry_run(const pb::JobSpec& spec, const pb::Reply& reply);

}  // namespace sc
