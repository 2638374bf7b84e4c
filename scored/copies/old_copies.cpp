#include "scored/copies/old_copies.hpp"

#include <map>

#include "libcopy/part_store.hpp"

namespace sc {

void apply_verdict(const Path& job_folder, pb::HeldCopies::Verdict verdict,
                   std::filesystem::file_time_type now) {
  const PartStore store(job_folder);
  std::error_code error;
  if (verdict == pb::HeldCopies::NEEDED) {
    store.withdraw_release();
    // Private clusters share the folder, and each knows only its own job. The date tells the others.
    std::filesystem::last_write_time(job_folder, now, error);
    return;
  }
  // A folder that was sent for a job that nobody knows is no result. One that was kept may be.
  const bool is_forgotten =
      !store.has_results() && std::filesystem::last_write_time(job_folder, error) < now - kReleasedLifetime;
  if (verdict == pb::HeldCopies::RELEASED || is_forgotten) store.release();
}

void remove_old_copies(const Path& user_area, std::filesystem::file_time_type now) {
  std::multimap<std::filesystem::file_time_type, Path> released;
  for (const std::string& name : list_folder(user_area)) {
    if (const auto when = PartStore(user_area / name).released_at()) released.emplace(*when, user_area / name);
  }
  std::size_t left = released.size();
  for (const auto& [when, folder] : released) {
    if (when > now - kReleasedLifetime && left <= kMaxReleasedJobs && !is_nearly_full(user_area)) return;
    remove_own_tree(folder);
    --left;
  }
}

}  // namespace sc
