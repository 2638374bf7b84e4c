// Unix users. They are known by name, as with ssh, so their numbers may differ from host to host.
// A lookup can wait on a directory server, so a daemon's loop hands it to a Worker.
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

// The number itself, for a user who has no name.
std::string user_name(uid_t uid);
// The reverse. A user who has no name gets no group.
Result<Account> find_account(const std::string& name);
// Nothing, for a user who has no name.
std::optional<std::string> login_shell(uid_t uid);
std::optional<gid_t> find_group(const std::string& name);

}  // namespace sc
