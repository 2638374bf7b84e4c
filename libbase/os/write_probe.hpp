// Finds out whether a folder takes writes.
#pragma once

#include "libbase/os/files.hpp"

namespace sc {

// A write that takes longer is reported as stalled.
inline constexpr Duration kWriteStall = 5s;

// Makes, fills and removes a small file. It blocks for as long as the disk does, and Error::code is the errno.
//
// A daemon calls it before a reload too: the next program could not start in a folder that fails it, and exec
// would wait for a thread that is stuck on the disk, with no heartbeat meanwhile.
Result<> probe_write(const Path& folder);

}  // namespace sc
