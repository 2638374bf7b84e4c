// Where a node keeps the copies of its users' folders: COPY_DIR/copies/USER/KEY. Each user owns the folder
// USER, and all that is below it is read and written as that user. These calls block.
#pragma once

#include "libbase/os/account.hpp"
#include "libbase/os/files.hpp"

namespace sc {

// A job that was submitted with no user has its copies under this name.
inline constexpr std::string_view kNoUserFolder = "_";

// Returns the node's area, or nothing if it has never had a copy.
std::optional<Path> find_copy_area(const Path& copy_dir, const std::string& node);
// Makes the node's area and the user's folder in it, and returns that folder. `account` is absent if the user's
// jobs run as the daemon's own user.
Result<Path> make_user_area(const Path& copy_dir, const std::string& node, const std::string& user,
                            const std::optional<Account>& account);
// Returns the account that owns the copies of `user`, in the form that make_user_area() takes.
Result<std::optional<Account>> account_for_copies(const std::string& user);

inline Path job_folder_in(const Path& user_area, std::uint64_t key) {
  return user_area / fmt::format("{:016x}", key);
}
inline Path work_folder_in(const Path& job_folder) { return job_folder / "work"; }

}  // namespace sc
