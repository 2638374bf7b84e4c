#include "score/setup/run_program.hpp"

#include <poll.h>
#include <sys/wait.h>

#include <csignal>

#include "libbase/os/memory_file.hpp"
#include "libbase/os/process.hpp"
#include "libbase/text/signals.hpp"
#include "score/shell/host_messages.hpp"

namespace sc {

Result<std::string> run_program(const Words& argv, std::string_view input, Duration limit) {
  const auto in = memory_file("input", input);
  const auto out = memory_file("output", "");
  const auto err = memory_file("errors", "");
  if (!in || !out || !err) return fail_errno("cannot run {}", argv.front());
  const auto pid = spawn(argv, {in->get(), out->get(), err->get()});
  if (!pid) return fail(pid.error());
  const Fd exit = open_pidfd(*pid);
  if (pollfd ended{exit.get(), POLLIN, 0}; poll(&ended, 1, static_cast<int>(limit / 1ms)) != 1) {
    kill(*pid, SIGKILL);
    return fail("`{}` did not end within {}", shell_join(argv), format_duration(limit));
  }
  int status = 0;
  waitpid(*pid, &status, 0);
  const Fd& said = status == 0 ? *out : *err;
  lseek(said.get(), 0, SEEK_SET);
  auto text = read_to_end(said.get(), 2048 * kMiB);
  if (status == 0) return text;
  return fail("{} {}: {}", Path(argv.front()).filename().native(), describe_exit(status),
              log_message(last_lines(text.value_or(""), 1)));
}

}  // namespace sc
