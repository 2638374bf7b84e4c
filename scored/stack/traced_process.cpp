#include "scored/stack/traced_process.hpp"

#include "libbase/os/fd_passing.hpp"
#include "libbase/os/files.hpp"
#include "libbase/os/process_tree.hpp"

namespace sc {
namespace {

// Returns the numbers on one line of /proc/ID/status.
Pids status_numbers(pid_t id, std::string_view key) {
  const std::string status = read_file(fmt::format("/proc/{}/status", id)).value_or("");
  for (const std::string_view line : split(status, '\n')) {
    if (line.starts_with(key)) return parse_pids(replace_all(std::string(line), "\t", " "));
  }
  return {};
}

std::string explain_refusal(pid_t id, int error) {
  if (error == ETIMEDOUT) return "it is in the kernel, and would not stop";
  if (error == ESRCH || error == ENOENT) return "it has just ended";
  if (error != EPERM && error != EACCES) return errno_text(error);
  if (const Pids tracer = status_numbers(id, "TracerPid:"); !tracer.empty())
    return fmt::format("a debugger, pid {}, has it", tracer.front());
  const std::string scope(trim(read_file("/proc/sys/kernel/yama/ptrace_scope").value_or("0")));
  if (scope == "2" || scope == "3") return "kernel.yama.ptrace_scope is " + scope + ", which forbids a look";
  return "it is another user's, has made itself private, or is in a paused container";
}

}  // namespace

pid_t id_at_depth(pid_t id, std::size_t depth) {
  const Pids ids = depth == 0 ? Pids{id} : status_numbers(id, "NSpid:");
  return depth < ids.size() ? ids[depth] : 0;
}

std::size_t namespace_depth(pid_t pid) {
  return std::max<std::size_t>(status_numbers(pid, "NSpid:").size(), 1) - 1;
}

Result<TracedProcess> TracedProcess::open(int tracer, std::size_t depth, pid_t pid) {
  TracedProcess process(tracer, depth, pid);
  if (const auto reply = process.ask(TraceRequest::Kind::kMemory, pid, &process.memory_); !reply)
    return fail(reply.error());
  return process;
}

std::size_t TracedProcess::read(std::uint64_t address, std::span<char> into) const {
  const ssize_t count = pread(memory_.get(), into.data(), into.size(), static_cast<off_t>(address));
  return static_cast<std::size_t>(std::max<ssize_t>(count, 0));
}

Result<std::unique_ptr<TraceReply>> TracedProcess::look_at(pid_t thread) const {
  return ask(TraceRequest::Kind::kThread, thread);
}

Result<std::unique_ptr<TraceReply>> TracedProcess::ask(TraceRequest::Kind kind, pid_t id, Fd* passed) const {
  TraceRequest request{kind, id_at_depth(id, depth_)};
  auto reply = std::make_unique<TraceReply>();
  ReceivedPacket received;
  if (send_with_fds(tracer_, bytes_of(request), {})) received = receive_with_fds(tracer_, bytes_of(*reply));
  if (received.bytes != sizeof *reply) return fail("its keeper or its container did not answer");
  if (reply->error != 0) return fail(Error{explain_refusal(id, reply->error)});
  reply->stack_bytes = std::min(reply->stack_bytes, reply->stack.size());
  if (passed != nullptr && !received.fds.empty()) *passed = std::move(received.fds.front());
  return reply;
}

}  // namespace sc
