// Looks into a rank's processes on behalf of scstack.
//
// Under Yama, which Ubuntu turns on, only an ancestor of a process may read its registers or memory. So this
// small part runs in the keeper, or in the first process of a container, and all else runs in scstack.
//
// Like the rest of this folder it is linked into scentry, and can use only what our headers define inline.
#pragma once

#include <sys/user.h>

#include <array>
#include <cstdint>
#include <functional>

#include "libbase/os/fd.hpp"

namespace sc {

struct TraceRequest {
  enum class Kind : std::uint8_t {
    kMemory,  // The reply brings a descriptor of the process's memory.
    kThread,  // The thread is stopped for as long as it takes to fill the reply.
  };
  Kind kind = Kind::kMemory;
  pid_t id = 0;  // As the tracer's pid namespace numbers it.
};

struct TraceReply {
  int error = 0;  // It is ETIMEDOUT for a thread that would not stop.
  user_regs_struct registers{};
  // This is the memory from the stack pointer on. The frames beyond it change seldom, and are read later.
  std::size_t stack_bytes = 0;
  std::array<char, std::size_t{64} * 1024> stack{};
};

inline std::uint64_t stack_pointer(const user_regs_struct& registers) {
#ifdef __x86_64__
  return registers.rsp;
#else
  return registers.sp;
#endif
}

struct TraceRules {
  std::function<void()> prepare = [] {};  // It runs first on each thread that traces.
  // A tracer with more rights than its reader must keep it from processes that the kernel would not show it.
  std::function<bool(pid_t)> allows = [](pid_t /*id*/) { return true; };
};

// Answers requests on a thread of its own until the socket closes. While this goes on, waitpid() may report a
// child as stopped, which the caller must ignore.
void start_tracer(Fd socket, TraceRules rules = {});

}  // namespace sc
