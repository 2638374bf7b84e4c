// Lets a node run a job, and look at its files, as the user who submitted it.
#pragma once

#include <functional>
#include <optional>

#include "libbase/os/account.hpp"
#include "libcomm/proto/job.pb.h"

namespace sc {

// Returns the account that the ranks must change to, or nothing if they run as the keeper's user. It may block.
Result<std::optional<Account>> account_for(const pb::User& user);

// Changes the process to that user. It is for a child between fork and exec, so it neither allocates nor locks.
// It also gives the user the standard streams, or opening /dev/stdout would be refused.
bool become(const Account& account);

// Gives the calling thread the user's file permissions. The user gains no right to signal the thread.
void use_files_as(const Account& account);

// Runs `work` with the file permissions of the user, or with our own if there is none, and waits for it.
void run_as(const std::optional<Account>& account, const std::function<void()>& work);

// Returns 0 if the user may enter the folder, and otherwise the errno. A check as root could be wrong either
// way, for example on NFS.
int check_entry(const std::string& folder, const std::optional<Account>& account);

}  // namespace sc
