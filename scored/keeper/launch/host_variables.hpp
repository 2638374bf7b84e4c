// A job's variables come from the shell that submitted it. Those that describe a host, a user or a login are
// wrong anywhere else, so they are taken from where the ranks run. These calls can block.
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
// `account` is absent if the ranks stay who the keeper is.
void fit_variables_to_host(pb::JobSpec& spec, const std::optional<Account>& account);

}  // namespace sc
