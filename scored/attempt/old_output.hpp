// Deletes the output of attempts that have ended. A node keeps it for `score logs` for as long as it has room.
#pragma once

#include "libbase/os/files.hpp"

namespace sc {

// Deletes the oldest output until the rest takes at most half of the room that other files leave on the disk.
// `limit` is cluster.output_limit, and bounds the total too unless it is 0. The call blocks on the disk.
void evict_old_output(const Path& state_folder, std::uint64_t limit);
// Deletes half of the old output. Use it when the disk has refused a write although it may report free room, as
// it does when a quota is reached.
void halve_old_output(const Path& state_folder);

}  // namespace sc
