// Gets a process's Python frames from py-spy, without stopping the process.
#pragma once

#include <vector>

#include "libbase/os/files.hpp"
#include "libcomm/proto/stacks.pb.h"
#include "scored/stack/traced_process.hpp"

namespace sc {

struct PythonThread {
  pid_t id = 0;  // It may be the number within a container. It is 0 if this Python does not record it.
  std::string name;
  std::vector<pb::Frame> frames;
};

// Looks on the PATH, and beside the interpreter of `process` if that is not 0. Returns an empty path if it is
// nowhere.
Path find_py_spy(pid_t process);
// Returns the threads, the oldest last.
Result<std::vector<PythonThread>> ask_py_spy(const Path& py_spy, const TracedProcess& process);

}  // namespace sc
