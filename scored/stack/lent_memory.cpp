#include "scored/stack/lent_memory.hpp"

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <spawn.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <map>
#include <thread>

#include "libbase/os/files.hpp"
#include "libbase/os/memory_file.hpp"
#include "libbase/os/process.hpp"
#include "libbase/text/signals.hpp"

namespace sc {
namespace {

constexpr std::size_t kMaxReadBytes = 256 * kMiB;

// Makes this thread's calls of process_vm_readv, and those of its children, wait for an answer on the returned
// descriptor. Where the kernel refuses that, the calls go through as usual, which works without Yama.
Fd intercept_memory_reads() {
  std::array<sock_filter, 4> steps{{BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                                    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_readv, 0, 1),
                                    BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF),
                                    BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)}};
  const sock_fprog filter{steps.size(), steps.data()};
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  return Fd(static_cast<int>(
      syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER, &filter)));
}

// Carries out a call that has one buffer on each side. Returns the number of bytes, or 0 for a failure.
std::size_t copy_for(const seccomp_notif& call, const Fd& caller, const TracedProcess& process) {
  const auto [pid, local_list, local_count, remote_list, remote_count, flags] = call.data.args;
  if (std::cmp_not_equal(pid, process.pid()) || local_count != 1 || remote_count != 1) return 0;
  iovec local{};
  iovec remote{};
  if (pread(caller.get(), &local, sizeof local, static_cast<off_t>(local_list)) != sizeof local ||
      pread(caller.get(), &remote, sizeof remote, static_cast<off_t>(remote_list)) != sizeof remote) {
    return 0;
  }
  std::string bytes(std::min({local.iov_len, remote.iov_len, kMaxReadBytes}), '\0');
  const std::size_t count = process.read(reinterpret_cast<std::uint64_t>(remote.iov_base), bytes);
  const ssize_t copied = pwrite(caller.get(), bytes.data(), count, reinterpret_cast<off_t>(local.iov_base));
  return static_cast<std::size_t>(std::max<ssize_t>(copied, 0));
}

void answer_until_exit(const Fd& calls, pid_t child, const TracedProcess& process) {
  const Fd exit = open_pidfd(child);
  std::array<pollfd, 2> ready{{{calls.get(), POLLIN, 0}, {exit.get(), POLLIN, 0}}};
  std::map<std::uint32_t, Fd> callers;  // The memory of each thread that has called.
  while (exit && poll(ready.data(), ready.size(), -1) > 0 && ready[1].revents == 0) {
    seccomp_notif call{};
    if (ioctl(calls.get(), SECCOMP_IOCTL_NOTIF_RECV, &call) != 0) continue;
    Fd& caller = callers[call.pid];
    if (!caller) caller = open_file(fmt::format("/proc/{}/mem", call.pid), O_RDWR).value_or(Fd());
    const std::size_t count = copy_for(call, caller, process);
    seccomp_notif_resp answer{
        .id = call.id, .val = static_cast<__s64>(count), .error = count == 0 ? -EFAULT : 0};
    ioctl(calls.get(), SECCOMP_IOCTL_NOTIF_SEND, &answer);
  }
}

// The child stays in our process group, so that it dies with us at the deadline.
Result<int> run_filtered(const TracedProcess& process, const Words& command, const Fd& output,
                         const Fd& errors) {
  Fd calls = intercept_memory_reads();
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, output.get(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, errors.get(), STDERR_FILENO);
  posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
  pid_t child = 0;
  const int error =
      posix_spawn(&child, command.front().c_str(), &actions, nullptr, c_array(command).data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) return fail("cannot run {}: {}", command.front(), errno_text(error));
  answer_until_exit(calls, child, process);
  calls.reset();
  int wait_status = 0;
  waitpid(child, &wait_status, 0);
  return wait_status;
}

std::string content_of(const Fd& file) {
  lseek(file.get(), 0, SEEK_SET);
  return read_to_end(file.get(), 16 * kMiB).value_or("");
}

}  // namespace

Result<std::string> run_with_memory_of(const TracedProcess& process, const Words& command) {
  const auto output = memory_file("output", "");
  const auto errors = memory_file("errors", "");
  if (!output || !errors) return fail("there is no memory for its output");
  Result<int> wait_status;
  // A thread can never drop its filter, nor take a second one, so each run has a thread of its own.
  std::thread([&] { wait_status = run_filtered(process, command, *output, *errors); }).join();
  if (!wait_status) return fail(wait_status.error());
  if (*wait_status == 0) return content_of(*output);
  const std::string said = content_of(*errors);
  return fail("it {}: {}", describe_exit(*wait_status), printable(split(trim(said), '\n').front(), 200));
}

}  // namespace sc
