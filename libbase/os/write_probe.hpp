// Finds out whether a folder can be written to.
#pragma once

#include "libbase/os/files.hpp"

namespace sc {

// A write that takes longer than this is reported as stalled.
inline constexpr Duration kWriteStall = 5s;

// Makes, fills and removes a small file. It blocks for as long as the disk does, and Error::code is the errno.
//
// A daemon also calls it before a reload. The next process could not start in a folder that fails, and exec
// would wait for any thread that is stuck on the disk, with no heartbeats meanwhile.
Result<> probe_write(const Path& folder);

}  // namespace sc
