// Files and folders. Every call here can block on a disk, so a daemon's loop hands them to a Worker.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "libbase/os/fd.hpp"
#include "libbase/text/text.hpp"
#include "libbase/text/units.hpp"
#include "libbase/time/time.hpp"

namespace sc {

using Path = std::filesystem::path;

// Close-on-exec; a new file is private to its owner.
Result<Fd> open_file(const Path& path, int flags);
Result<std::string> read_to_end(int fd, std::size_t max_bytes);
Result<std::string> read_file(const Path& path, std::size_t max_bytes = 16 * kMiB);
// Readers see the old content or the new, never a part. Not synced to the disk.
Result<> replace_file(const Path& path, std::string_view content);
// Makes the folder, private to its owner, and any missing parents.
Result<> make_private_folder(const Path& path);
// The names in a folder; none if it cannot be read.
Words list_folder(const Path& path);
void remove_tree(const Path& path);

// An exclusive lock that lasts while any process holds the descriptor. Error::code is EWOULDBLOCK if
// someone else still has it after `wait`.
Result<Fd> lock_file(const Path& path, Duration wait);
// Makes and locks a daemon's state folder, and notes the daemon's pid in the lock file.
Result<Fd> claim_state_folder(const Path& folder);

}  // namespace sc
