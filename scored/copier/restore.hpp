// Gives an attempt its folders: the sent one as it was submitted, and the kept ones as in the last generation.
#pragma once

#include "libcopy/tree_writer.hpp"
#include "scored/copier/job_folders.hpp"

namespace sc {

// Fills in `folders.inherited` and `folders.known`. Returns notes for the user about files that were moved
// aside.
Result<Words> restore_folders(JobFolders& folders, const StoreAccess& access, CopyProgress& progress);

}  // namespace sc
