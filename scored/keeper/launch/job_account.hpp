// Running a job as the user who submitted it.
#pragma once

#include <optional>

#include "libbase/os/account.hpp"
#include "libcomm/proto/job.pb.h"

namespace sc {

// The account that ranks must change to; nothing if they stay who the keeper is. It may block.
Result<std::optional<Account>> account_for(const pb::User& user);

// For a child between fork and exec, so it neither allocates nor locks. The standard streams become the user's
// too, or opening /dev/stdout would be refused.
bool become(const Account& account);

// For the calling thread, and only for files: the user gets no right to signal it.
void use_files_as(const Account& account);

// 0 if the user may enter the folder, else errno. Root's own answer would be wrong both ways, as on NFS.
int check_entry(const std::string& folder, const std::optional<Account>& account);

}  // namespace sc
