// Looks up Unix users. As with ssh, a user is known by name, so the number may differ from host to host. A
// lookup can wait for a directory server, so a daemon's loop must hand it to a Worker.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "libbase/result.hpp"

namespace sc {

struct Account {
  uid_t uid = 0;
  gid_t gid = 0;
  std::vector<gid_t> groups;
};

// Returns the user's name, or the number as text if the user has no name.
std::string user_name(uid_t uid);
// Finds the user that user_name() calls `name`. A user who has no name is put in no group.
Result<Account> find_account(const std::string& name);
// Returns the user's shell, or nothing if the user has no account.
std::optional<std::string> login_shell(uid_t uid);
std::optional<gid_t> find_group(const std::string& name);

}  // namespace sc
