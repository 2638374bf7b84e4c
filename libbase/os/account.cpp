#include "libbase/os/account.hpp"

#include <grp.h>
#include <pwd.h>

#include <limits>

#include "libbase/text/text.hpp"
#include "libbase/text/units.hpp"

namespace sc {
namespace {

constexpr std::size_t kEntryBytes = 16 * kKiB;
constexpr gid_t kNoGroup = 65534;
constexpr int kMaxGroups = 65536;

// Returns one text field of a user's entry in the password database.
std::optional<std::string> passwd_field(uid_t uid, char* passwd::* field) {
  std::vector<char> buffer(kEntryBytes);
  passwd entry{};
  passwd* found = nullptr;
  getpwuid_r(uid, &entry, buffer.data(), buffer.size(), &found);
  if (found == nullptr) return {};
  return found->*field;
}

}  // namespace

std::string user_name(uid_t uid) { return passwd_field(uid, &passwd::pw_name).value_or(std::to_string(uid)); }

std::optional<std::string> login_shell(uid_t uid) { return passwd_field(uid, &passwd::pw_shell); }

std::optional<gid_t> find_group(const std::string& name) {
  // The buffer is large because a group's entry lists all its members.
  std::vector<char> buffer(kMiB);
  group entry{};
  group* found = nullptr;
  getgrnam_r(name.c_str(), &entry, buffer.data(), buffer.size(), &found);
  if (found == nullptr) return {};
  return found->gr_gid;
}

Result<Account> find_account(const std::string& name) {
  std::vector<char> buffer(kEntryBytes);
  passwd entry{};
  passwd* found = nullptr;
  if (const int error = getpwnam_r(name.c_str(), &entry, buffer.data(), buffer.size(), &found); error != 0) {
    return fail("cannot look up the user {}: {}", printable(name), errno_text(error));
  }
  if (found == nullptr) {
    const auto uid = parse_number<uid_t>(name);
    // The largest number is refused, because the kernel reads it as "keep the current user".
    if (uid && *uid != std::numeric_limits<uid_t>::max() && user_name(*uid) == name)
      return Account{*uid, kNoGroup, {}};
    return fail("there is no user {}; make that account on every node", printable(name));
  }
  Account account{found->pw_uid, found->pw_gid, std::vector<gid_t>(kMaxGroups)};
  int count = kMaxGroups;
  getgrouplist(name.c_str(), account.gid, account.groups.data(), &count);
  account.groups.resize(static_cast<std::size_t>(std::min(count, kMaxGroups)));
  account.groups.shrink_to_fit();
  return account;
}

}  // namespace sc
