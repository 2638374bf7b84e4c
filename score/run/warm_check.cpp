#include "score/run/warm_check.hpp"

#include "libbase/os/files.hpp"
#include "libcomm/job/job_spec.hpp"
#include "libcomm/job/roles.hpp"

namespace sc {
namespace {

bool is_python(const std::string& program) {
  const std::string name = Path(program).filename();
  return name.starts_with("python") &&
         name.find_first_not_of("0123456789.t", std::string_view("python").size()) == std::string::npos;
}

// Options such as -I and -S would keep Python from loading the hook that makes it a standby.
bool runs_script_or_module(const Words& command) {
  for (std::size_t at = 1; at < command.size(); ++at) {
    const std::string& word = command[at];
    if (!word.starts_with('-')) return true;
    const auto other = word.find_first_not_of("bBdOPqsuv", 1);
    if (word.size() == 1) return false;
    if (other == std::string::npos) continue;
    if (word[other] == 'm') return true;
    if (word[other] != 'W' && word[other] != 'X') return false;
    // The option's value is the next word.
    if (other + 1 == word.size()) ++at;
  }
  return false;
}

}  // namespace

std::optional<std::string> why_always_cold(const pb::JobSpec& spec) {
  const Words command(spec.argv().begin(), spec.argv().end());
  if (has_roles(spec) || spec.has_array()) return "the job has roles, or is an array";
  if (!may_restart(spec)) return "the job never restarts; add --restart";
  if (command.empty() || !is_python(command.front()) || !runs_script_or_module(command))
    return "the command is not a plain `python SCRIPT` or `python -m MODULE`; in a job file, write it as a "
           "list";
  if (spec.has_terminal()) return "the ranks have terminals, which a package may look at while it is imported";
  if (has_containers(spec) && !spec.folders().kept().empty() && !spec.folders().has_sent())
    return "a container that waits could miss the restore of a kept folder; add --send";
  return {};
}

}  // namespace sc
