// Decides which of a host's accounts may use the cluster without the key.
#pragma once

#include <optional>

#include "libbase/os/account.hpp"

namespace sc {

// With a `group`, its members are admitted. Otherwise people are, and the accounts of services are not: a web
// server that is broken into must not get to run jobs on every node. The error is for the caller to read. It
// can wait on a directory server.
Result<> admit(uid_t uid, const std::optional<std::string>& group);

}  // namespace sc
