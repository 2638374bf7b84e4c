// Removes the copies that nobody needs any more. These calls block, and must be made as the copies' user.
//
// Only copies that have been released are removed. The watcher releases a job's once it has ended and its kept
// folders have been fetched, so the only copy of a result stays, however old it is.
#pragma once

#include "libbase/os/files.hpp"
#include "libcomm/proto/copies.pb.h"

namespace sc {

inline constexpr auto kReleasedLifetime = std::chrono::days(7);
inline constexpr std::size_t kMaxReleasedJobs = 64;

void apply_verdict(const Path& job_folder, pb::HeldCopies::Verdict verdict,
                   std::filesystem::file_time_type now);
// Removes released copies, the oldest first, while they are too old or too many, or the disk is nearly full.
void remove_old_copies(const Path& user_area, std::filesystem::file_time_type now);

}  // namespace sc
