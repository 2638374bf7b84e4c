// Status and events as JSON, each on one line with no line end. Programs rely on the field names.
#pragma once

#include <string>

#include "libcomm/proto/status.pb.h"

namespace sc {

std::string status_json(const pb::Status& status);
// The status with "type": "snapshot". It is `stale` if the watcher could not be asked.
std::string snapshot_json(const pb::Status& status, bool stale);
std::string event_json(const pb::Event& event);
// Tells a subscriber that events after `last_seq` were missed.
std::string gap_json(std::uint64_t last_seq);

}  // namespace sc
