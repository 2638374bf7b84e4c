// What `score run` does for --send and --keep, before the job and after it.
#pragma once

#include "libcopy/listing.hpp"
#include "score/client/session.hpp"

namespace sc {

// Sends the folder, if there is a listing of it, and completes the spec.
Result<> prepare_folders(Session& session, const std::optional<Listing>& sent, pb::JobSpec& spec);
// Removes the probes that prepare_folders() has left for an attached job.
void remove_own_probes(const pb::FolderSpec& folders);
// Brings back the kept folders of an attached job that has ended, however it did.
Result<> bring_folders_back(const Path& config_file, JobId job, bool is_private_cluster);

}  // namespace sc
