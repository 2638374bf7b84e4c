// Checks the paths of --keep, and says under which name each is fetched.
#pragma once

#include "libbase/os/files.hpp"
#include "libcomm/proto/copies.pb.h"

namespace sc {

// Adds a path in its plainest form. The error continues a sentence about the value.
Result<> add_kept_path(pb::FolderSpec& folders, std::string_view text);
// Checks the paths against what is on this host, for a job that has --send or not.
Result<> check_kept_paths(const pb::FolderSpec& folders, bool sends);
// Checks that the folders of a job, which may be another user's, would each be fetched to a place of its own.
Result<> check_fetched_names(const pb::FolderSpec& folders);
// Returns the path itself if it leads down from the current folder, and otherwise its last name.
Path fetched_name(const Path& kept);

}  // namespace sc
