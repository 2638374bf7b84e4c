#include "scfabric/survey/child_survey.hpp"

#include <sys/mman.h>
#include <sys/wait.h>

#include <csignal>
#include <thread>

#include "libbase/os/process.hpp"
#include "libbase/text/signals.hpp"
#include "libbase/time/backoff.hpp"
#include "libbase/time/clock.hpp"
#include "libtopo/json.hpp"

namespace sc {
namespace {

constexpr std::size_t kMaxOutput = 256 * kMiB;

Result<std::string> read_back(const Fd& file) {
  lseek(file.get(), 0, SEEK_SET);
  return read_to_end(file.get(), kMaxOutput);
}

Result<> await_success(pid_t child, Duration limit) {
  const TimePoint deadline = boot_now() + limit;
  int status = 0;
  for (unsigned polls = 0; waitpid(child, &status, WNOHANG) != child; ++polls) {
    if (boot_now() >= deadline) {
      // It is not waited for, because a process that is stuck in the kernel does not die.
      kill(child, SIGKILL);
      return fail("it did not end within {}", format_duration(limit));
    }
    std::this_thread::sleep_for(Backoff{1ms, 20ms}.delay(polls));
  }
  if (status != 0) return fail("it {}", describe_exit(status));
  return {};
}

}  // namespace

Result<topo::Fabric> survey_in_child(const Words& words, Duration limit) {
  const Fd output(memfd_create("output", MFD_CLOEXEC));
  const Fd remarks(memfd_create("remarks", MFD_CLOEXEC));
  if (!output || !remarks) return fail_errno("cannot hold its output");
  const auto ended = spawn(words, {-1, output.get(), remarks.get()}).and_then([limit](pid_t child) {
    return await_success(child, limit);
  });
  if (ended) return read_back(output).and_then(topo::from_json);
  const std::string said = read_back(remarks).value_or("");
  const std::string last = printable(split(trim(said), '\n').back(), 300);
  return fail("{}{}{}", ended.error().message, last.empty() ? "" : ", saying: ", last);
}

}  // namespace sc
