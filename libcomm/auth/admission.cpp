#include "libcomm/auth/admission.hpp"

#include <algorithm>

#include "libbase/os/files.hpp"

namespace sc {
namespace {

constexpr uid_t kNobody = 65534;

// Returns the lowest number that useradd gives to a person's account.
uid_t first_personal_uid() {
  const std::string settings = read_file("/etc/login.defs").value_or("");
  for (const auto line : split(settings, '\n')) {
    constexpr std::string_view kKey = "UID_MIN";
    if (!trim(line).starts_with(kKey)) continue;
    if (const auto uid = parse_number<uid_t>(trim(trim(line).substr(kKey.size())))) return *uid;
  }
  return 1000;
}

bool is_person(uid_t uid, const Path& shell) {
  const bool can_log_in = shell.filename() != "nologin" && shell.filename() != "false";
  return can_log_in && uid >= first_personal_uid() && uid != kNobody;
}

}  // namespace

Result<> admit(uid_t uid, const std::optional<std::string>& group) {
  const std::string name = user_name(uid);
  // A root that cannot read the key is confined, as in a container, and must not become root on other nodes.
  if (uid == 0) return fail("root gets in only with the cluster key");
  const auto shell = login_shell(uid);
  if (!shell) return fail("user {} has no account on this host", name);
  if (!group) {
    if (is_person(uid, *shell)) return {};
    return fail("{} is a service's account; to admit it, name a group of its in cluster.user_group", name);
  }
  const auto gid = find_group(*group);
  if (!gid) return fail("this host has no group {}, which cluster.user_group names", printable(*group));
  const auto account = find_account(name);
  if (!account) return fail(account.error());
  if (std::ranges::count(account->groups, *gid) > 0) return {};
  return fail("{0} is not in the group {1}; root can add them with `usermod -aG {1} {0}`", name,
              printable(*group));
}

}  // namespace sc
