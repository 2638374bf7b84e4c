// Writes statuses and events as JSON, each on one line with no line end. Users' programs rely on the field
// names.
#pragma once

#include <string>

#include "libcomm/proto/status.pb.h"

namespace sc {

std::string status_json(const pb::Status& status);
std::string jobs_json(const std::vector<const pb::JobView*>& jobs);
// Returns how an array's tasks stand, or null for any other job.
std::string tasks_json(const pb::JobView& job);
// Returns the status with "type": "snapshot". It is `stale` if the watcher could not be asked.
std::string snapshot_json(const pb::Status& status, bool stale);
std::string event_json(const pb::Event& event);
// Returns the line that tells a subscriber that it missed events after `last_seq`.
std::string gap_json(std::uint64_t last_seq);

}  // namespace sc
