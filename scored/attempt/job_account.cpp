#include "scored/attempt/job_account.hpp"

#include <fcntl.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <thread>

#include "libbase/os/fd.hpp"
#include "libbase/text/text.hpp"

namespace sc {
namespace {

// Sets the calling thread's groups by a raw system call. The C library's wrappers would signal every thread,
// and after a raw clone the library still believes that the parent's threads exist.
bool set_thread_groups(const Account& account) {
  return syscall(SYS_setgroups, account.groups.size(), account.groups.data()) == 0;
}

}  // namespace

Result<std::optional<Account>> account_for(const pb::User& user) {
  const bool is_root = geteuid() == 0;
  if (user.name().empty() || (user.holds_key() && (!is_root || user.name() == "root"))) return std::nullopt;
  auto account = find_account(user.name());
  if (!account) return fail(account.error());
  if (account->uid == 0 && !user.holds_key())
    return fail("{} is root there, which takes the cluster key", printable(user.name()));
  if (account->uid == geteuid()) return std::nullopt;
  if (!is_root) return fail("scored is not root there, so it cannot become {}", printable(user.name()));
  return std::move(*account);
}

bool become(const Account& account) {
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    struct stat info{};
    const bool is_ours = fstat(fd, &info) == 0 && (S_ISFIFO(info.st_mode) || isatty(fd) != 0);
    // The group stays, because its members may write to a terminal.
    if (is_ours && fchown(fd, account.uid, static_cast<gid_t>(-1)) != 0) return false;
  }
  return set_thread_groups(account) && syscall(SYS_setresgid, account.gid, account.gid, account.gid) == 0 &&
         syscall(SYS_setresuid, account.uid, account.uid, account.uid) == 0;
}

void use_files_as(const Account& account) {
  set_thread_groups(account);
  setfsgid(account.gid);
  setfsuid(account.uid);
}

void run_as(const std::optional<Account>& account, const std::function<void()>& work) {
  if (!account) return work();
  std::thread([&] {
    use_files_as(*account);
    work();
  }).join();
}

int check_entry(const std::string& folder, const std::optional<Account>& account) {
  int error = 0;
  run_as(account, [&] { error = Fd(open((folder + "/.").c_str(), O_PATH | O_CLOEXEC)) ? 0 : errno; });
  return error;
}

}  // namespace sc
