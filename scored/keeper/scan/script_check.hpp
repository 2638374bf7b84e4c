// Finds what the kernel or a shell would trip over in a job's script, and then report as "not found". It can
// block on a disk.
#pragma once

#include "libbase/os/files.hpp"
#include "libcomm/job/default_variables.hpp"

namespace sc {

struct ScriptVerdict {
  std::string program;
  std::string fault;  // with its fix; empty if there is none
  int exit_code = 0;  // 0 if the script may run nonetheless, so that the fault only explains a failure
};

// `on_host` is false for a container, which has its own interpreters and may not run the command as it stands.
ScriptVerdict check_script(const Words& argv, const Path& directory, const Variables& variables, bool on_host);

}  // namespace sc
