// The cluster's status as tables for people.
#pragma once

#include <string>

#include "libcomm/proto/status.pb.h"

namespace sc {

// Trouble comes first, and nodes whose rows would be equal share one.
std::string status_tables(const pb::Status& status, bool colour = false);

}  // namespace sc
