// The output of attempts that have ended, which a node keeps for `score logs` while it has room.
#pragma once

#include "libbase/os/files.hpp"

namespace sc {

// Removes the oldest until what is left has at most half of the room that other files leave on the disk. A
// `limit` other than 0 is cluster.output_limit, which bounds it too. It blocks for as long as the disk does.
void evict_old_output(const Path& state_folder, std::uint64_t limit);
// For a disk that has refused a write, whatever it says of its free room: a quota does not show there.
void halve_old_output(const Path& state_folder);

}  // namespace sc
