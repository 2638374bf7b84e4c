// Finds out which kept folders all nodes see, by putting a file in each. The type of a file system would not
// tell: two nodes may mount different disks at one path, or one disk by different means.
#pragma once

#include "scored/copier/job_folders.hpp"
#include "scored/copier/keeper_line.hpp"

namespace sc {

// Fills in `folders.kept` with the folders that need copies. It blocks until the watcher has the answer.
Result<> find_unshared_folders(KeeperLine& keeper, JobFolders& folders);

}  // namespace sc
