#include "libbase/text/signals.hpp"

#include <sys/wait.h>

#include <csignal>
#include <cstring>

#include "libbase/exit_codes.hpp"
#include "libbase/text/text.hpp"

namespace sc {

bool is_signal(int number) { return number > 0 && number < NSIG; }

Result<int> parse_signal(std::string_view text) {
  const std::string wanted = to_lower(trim(text));
  for (int number = 1; number < NSIG; ++number) {
    const std::string name = to_lower(signal_name(number));
    if (wanted == name || "sig" + wanted == name || wanted == std::to_string(number)) return number;
  }
  return fail("is not a signal; use a name such as TERM or USR1, or a number");
}

std::string signal_name(int number) {
  const char* name = sigabbrev_np(number);
  return name != nullptr ? fmt::format("SIG{}", name) : fmt::format("signal {}", number);
}

int exit_code_of(int wait_status) {
  return WIFSIGNALED(wait_status) ? kExitSignalBase + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

std::string describe_exit(int wait_status) {
  if (WIFSIGNALED(wait_status)) return "was killed by " + signal_name(WTERMSIG(wait_status));
  return fmt::format("exited with status {}", WEXITSTATUS(wait_status));
}

}  // namespace sc
