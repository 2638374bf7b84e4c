// Formats the result of `score run --dry-run`.
#pragma once

#include "libcomm/proto/client.pb.h"

namespace sc {

// Lists where the ranks would run, and each node's network settings in a shell's syntax.
std::string describe_dry_run(const pb::JobSpec& spec, const pb::Reply& reply);

}  // namespace sc
