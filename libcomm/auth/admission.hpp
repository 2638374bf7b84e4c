// Decides which of a host's accounts may use the cluster without the key.
#pragma once

#include <optional>

#include "libbase/os/account.hpp"

namespace sc {

// Succeeds if the user may get in. With a `group`, its members may. Without one, people may and service
// accounts may not, so that a web server that is broken into cannot run jobs on every node. An error's message
// is for the user who was refused. The call can wait for a directory server.
Result<> admit(uid_t uid, const std::optional<std::string>& group);

}  // namespace sc
