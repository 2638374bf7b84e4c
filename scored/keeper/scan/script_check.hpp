// Finds faults in a job's script that the kernel or a shell would report only as "not found". It can block.
#pragma once

#include "libbase/os/files.hpp"
#include "libcomm/job/default_variables.hpp"

namespace sc {

struct ScriptVerdict {
  std::string program;
  std::string fault;  // Includes the fix; empty if there is no fault.
  int exit_code = 0;  // 0 if the script may run anyway, so that the fault only explains a failure.
};

// Checks the command's script. `on_host` is false for a container, which has its own interpreters and may not
// run the command as it stands.
ScriptVerdict check_script(const Words& argv, const Path& directory, const Variables& variables, bool on_host);

}  // namespace sc
