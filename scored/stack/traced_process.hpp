// Gives scstack the memory and the threads' registers of one process, through the tracer in that process's
// ancestor.
#pragma once

#include <memory>
#include <span>

#include "scored/inside/tracer.hpp"

namespace sc {

// Returns a thread's or a process's number in the pid namespace that is `depth` levels below ours.
pid_t id_at_depth(pid_t id, std::size_t depth);
std::size_t namespace_depth(pid_t pid);

class TracedProcess {
 public:
  // `tracer` is the socket of a tracer whose pid namespace is `depth` levels below ours.
  static Result<TracedProcess> open(int tracer, std::size_t depth, pid_t pid);

  pid_t pid() const { return pid_; }
  // Returns the number of bytes that could be read. The process runs on meanwhile.
  std::size_t read(std::uint64_t address, std::span<char> into) const;
  // Stops the thread for a moment.
  Result<std::unique_ptr<TraceReply>> look_at(pid_t thread) const;

 private:
  TracedProcess(int tracer, std::size_t depth, pid_t pid) : tracer_(tracer), depth_(depth), pid_(pid) {}
  Result<std::unique_ptr<TraceReply>> ask(TraceRequest::Kind kind, pid_t id, Fd* passed = nullptr) const;

  int tracer_;
  std::size_t depth_;
  pid_t pid_;
  Fd memory_;
};

}  // namespace sc
