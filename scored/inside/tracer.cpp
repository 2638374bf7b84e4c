#include "scored/inside/tracer.hpp"

#include <elf.h>
#include <fcntl.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

#include <chrono>
#include <csignal>
#include <memory>
#include <string>
#include <system_error>
#include <thread>

#include "libbase/os/fd_passing.hpp"

namespace sc {
namespace {

// A thread runs on until it stops, so this wait costs the rank nothing. On a crowded host it may need a while
// to get the CPU.
constexpr std::chrono::milliseconds kStopLimit{1000};
constexpr std::chrono::microseconds kFirstLook{20};
constexpr std::chrono::microseconds kSlowestLook{1000};

// This polls, because the process's main thread may take the report that waitpid() would give.
bool await_registers(pid_t thread, user_regs_struct& registers) {
  const auto deadline = std::chrono::steady_clock::now() + kStopLimit;
  for (auto pause = kFirstLook; std::chrono::steady_clock::now() < deadline;
       pause = std::min(2 * pause, kSlowestLook)) {
    iovec target{&registers, sizeof registers};
    if (ptrace(PTRACE_GETREGSET, thread, NT_PRSTATUS, &target) == 0) return true;
    if (kill(thread, 0) != 0 && errno == ESRCH) return false;
    std::this_thread::sleep_for(pause);
  }
  return false;
}

// Returns the signal that the thread was about to get when it stopped, which it must still get, or 0.
long intercepted_signal(pid_t thread) {
  siginfo_t cause{};
  if (ptrace(PTRACE_GETSIGINFO, thread, nullptr, &cause) != 0) return 0;
  return cause.si_code >> 8 == PTRACE_EVENT_STOP ? 0 : cause.si_signo;
}

// A thread that was frozen or stopped before stays so, since none of this sends it a signal.
int look_at_thread(pid_t thread, TraceReply& reply) {
  if (ptrace(PTRACE_SEIZE, thread, nullptr, nullptr) != 0) return errno;
  ptrace(PTRACE_INTERRUPT, thread, nullptr, nullptr);
  if (!await_registers(thread, reply.registers)) return ETIMEDOUT;
  const iovec here{reply.stack.data(), reply.stack.size()};
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the address is one of another process
  const iovec there{reinterpret_cast<void*>(stack_pointer(reply.registers)), reply.stack.size()};
  reply.stack_bytes =
      static_cast<std::size_t>(std::max<ssize_t>(process_vm_readv(thread, &here, 1, &there, 1, 0), 0));
  ptrace(PTRACE_DETACH, thread, nullptr, intercepted_signal(thread));
  return 0;
}

// Returns true if the work must go on in a new thread. The only way to let go of a thread that has not stopped
// is for its tracer to end.
bool serve_requests(int socket, const TraceRules& rules) {
  rules.prepare();
  for (TraceRequest request; recv(socket, &request, sizeof request, 0) == sizeof request;) {
    auto reply = std::make_unique<TraceReply>();
    Fd memory;
    const bool is_allowed = rules.allows(request.id);
    if (is_allowed && request.kind == TraceRequest::Kind::kThread) {
      reply->error = look_at_thread(request.id, *reply);
    } else if (is_allowed) {
      memory.reset(open(("/proc/" + std::to_string(request.id) + "/mem").c_str(), O_RDONLY | O_CLOEXEC));
      reply->error = memory ? 0 : errno;
    }
    // The process may have become a setuid program meanwhile.
    if (reply->error == 0 && (!is_allowed || !rules.allows(request.id))) {
      reply = std::make_unique<TraceReply>();
      reply->error = EPERM;
      memory.reset();
    }
    // A reader that lets the socket fill up must not keep this thread from ending.
    if (reply->error == ETIMEDOUT)
      return send(socket, reply.get(), sizeof *reply, MSG_DONTWAIT | MSG_NOSIGNAL) > 0;
    if (!send_with_fds(socket, bytes_of(*reply), memory ? std::vector{memory.get()} : std::vector<int>()))
      break;
  }
  return false;
}

void trace_until_closed(const Fd& socket, const TraceRules& rules) try {
  for (bool goes_on = true; goes_on;)
    std::thread([&] { goes_on = serve_requests(socket.get(), rules); }).join();
} catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): scstack sees the socket close
}

}  // namespace

void start_tracer(Fd socket, TraceRules rules) try {
  std::thread(trace_until_closed, std::move(socket), std::move(rules)).detach();
} catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): a lack of threads must not end the job
}

}  // namespace sc
