// Adapts a job's variables to this host. They come from the shell that submitted the job, so those that
// describe a host, a user or a login session are wrong anywhere else. These calls can block.
#pragma once

#include <optional>

#include "libbase/os/account.hpp"
#include "libcomm/proto/job.pb.h"

namespace sc {

struct Login {
  std::string name;
  std::string home = "/";
  std::string shell = "/bin/sh";
};

Login find_login(uid_t uid);
// Replaces or removes the variables that do not fit. `account` is absent if the ranks run as the keeper's user.
void fit_variables_to_host(pb::JobSpec& spec, const std::optional<Account>& account);

}  // namespace sc
