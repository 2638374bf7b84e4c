#include "scored/attempt/copy_area.hpp"

#include <sys/stat.h>

#include "scored/attempt/job_account.hpp"

namespace sc {
namespace {

constexpr mode_t kPassable = 0711;

// A job's private folder should have the same path on every node, since programs tell each other paths. So the
// area has the node's name in its own only if another node that shares the disk has claimed the plain one.
Path claim_link(const Path& copy_dir) { return copy_dir / "copies" / ".node"; }

Path area_of(const Path& copy_dir, const std::string& node) {
  const bool holds_claim = link_target(claim_link(copy_dir)) == node;
  return copy_dir / (holds_claim ? "copies" : "copies-" + node);
}

// The folder may be under /var/tmp, where another user could have made it first.
bool is_ours(const Path& folder) {
  struct stat link{};
  struct stat target{};
  const auto is_trusted = [](const struct stat& about) {
    return about.st_uid == geteuid() || about.st_uid == 0;
  };
  return lstat(folder.c_str(), &link) == 0 && stat(folder.c_str(), &target) == 0 && is_trusted(link) &&
         is_trusted(target);
}

Result<> make_passable_folder(const Path& folder) {
  std::error_code error;
  if (std::filesystem::create_directories(folder, error)) chmod(folder.c_str(), kPassable);
  if (error) return fail("cannot make {}: {}; set cluster.copy_dir", folder.native(), error.message());
  if (!is_ours(folder)) return fail("{} belongs to another user; remove it", folder.native());
  return {};
}

}  // namespace

std::optional<Path> find_copy_area(const Path& copy_dir, const std::string& node) {
  const Path area = area_of(copy_dir, node);
  return is_ours(copy_dir) && is_ours(area) ? std::optional(area) : std::nullopt;
}

Result<Path> make_user_area(const Path& copy_dir, const std::string& node, const std::string& user,
                            const std::optional<Account>& account) {
  if (user.starts_with('.') || user.find('/') != std::string::npos)
    return fail("the user name {} cannot name a folder", printable(user));
  for (const Path& folder : {copy_dir, claim_link(copy_dir).parent_path()}) {
    if (auto made = make_passable_folder(folder); !made) return fail(made.error());
  }
  std::error_code taken;
  std::filesystem::create_symlink(node, claim_link(copy_dir), taken);
  const Path area = area_of(copy_dir, node);
  Path folder = area / (user.empty() ? kNoUserFolder : user);
  if (auto made = make_passable_folder(area).and_then([&] { return make_private_folder(folder); }); !made)
    return fail(made.error());
  if (account && chown(folder.c_str(), account->uid, account->gid) != 0)
    return fail_errno("cannot give {} to its user", folder.native());
  if (const int error = check_entry(folder, account); error != 0) {
    return fail("{} cannot enter {}: {}; set cluster.copy_dir to a folder that all users may enter",
                printable(user), folder.native(), errno_text(error));
  }
  return folder;
}

Result<std::optional<Account>> account_for_copies(const std::string& user) {
  pb::User owner;
  owner.set_name(user);
  // The caller has proved that it is this user, which for root takes the cluster key.
  owner.set_holds_key(user == "root" || geteuid() != 0);
  return account_for(owner);
}

}  // namespace sc
