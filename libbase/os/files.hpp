// Operations on files and folders. Each can block on a disk, so a daemon's loop must hand it to a Worker.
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

// Opens a file with close-on-exec. A file that it creates is private to its owner.
Result<Fd> open_file(const Path& path, int flags);
Result<std::string> read_to_end(int fd, std::size_t max_bytes);
Result<std::string> read_file(const Path& path, std::size_t max_bytes = 16 * kMiB);
// Replaces a file so that readers see the old content or the new, never a part. It does not sync the disk.
Result<> replace_file(const Path& path, std::string_view content);
// Makes the folder, private to its owner, and any missing parents.
Result<> make_private_folder(const Path& path);
// Returns the names in a folder, or none if it cannot be read.
Words list_folder(const Path& path);
// Returns what a symbolic link points to, or an empty path if there is no such link.
Path link_target(const Path& link);
void remove_tree(const Path& path);

// Takes an exclusive lock, which lasts while any process holds the descriptor. Error::code is EWOULDBLOCK if
// someone else still has the lock after `wait`.
Result<Fd> lock_file(const Path& path, Duration wait);
// Makes and locks a daemon's state folder, and notes the daemon's pid in the lock file.
Result<Fd> claim_state_folder(const Path& folder);

}  // namespace sc
