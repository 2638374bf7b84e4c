// Formats the cluster's status as the tables of `score status`.
#pragma once

#include <string>

#include "libcomm/proto/status.pb.h"

namespace sc {

// Returns the tables. Trouble comes first, and nodes whose rows would be equal are listed in one.
std::string status_tables(const pb::Status& status, bool colour = false);

}  // namespace sc
