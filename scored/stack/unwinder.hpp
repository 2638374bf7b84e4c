// Turns a thread's registers and stack into named frames, with elfutils. The thread need not be stopped for
// that.
#pragma once

#include <elfutils/libdwfl.h>

#include <vector>

#include "libcomm/proto/stacks.pb.h"
#include "scored/stack/traced_process.hpp"

namespace sc {

class Unwinder {
 public:
  // Reads which files the process has mapped. That waits for as long as a thread of it holds its memory locked.
  explicit Unwinder(const TracedProcess& process);
  Unwinder(const Unwinder&) = delete;
  Unwinder& operator=(const Unwinder&) = delete;
  ~Unwinder() { dwfl_end(dwfl_); }

  // Returns whether the process has Python's interpreter, as its program or as a library.
  bool has_python() const { return has_python_; }
  // Returns the frames, the innermost first.
  std::vector<pb::Frame> unwind(pid_t thread, const TraceReply& state);

 private:
  static int open_module(Dwfl_Module* module, void** unwinder, const char* name, Dwarf_Addr start, char** file,
                         Elf** elf);
  static bool read_word(Dwfl* dwfl, Dwarf_Addr address, Dwarf_Word* word, void* unwinder);
  static bool set_registers(Dwfl_Thread* thread, void* unwinder);
  pb::Frame describe(Dwarf_Addr address) const;

  const TracedProcess& process_;
  std::string program_;
  bool has_python_ = false;
  std::string vdso_;
  const TraceReply* state_ = nullptr;
  Dwfl* dwfl_;
};

}  // namespace sc
