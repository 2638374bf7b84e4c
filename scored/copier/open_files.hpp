// Finds the files that this user's processes have open for writing, in containers too.
#pragma once

#include "libcopy/file_tree.hpp"
#include "scored/core/quiet_watch.hpp"

namespace sc {

OpenFiles find_open_files();
// Returns whether the file is empty, or begins and ends with lines of text.
bool has_lines(FileTree& tree, const std::string& path);

}  // namespace sc
