#include "scfabric/protocol/dialogue.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>

#include "libbase/text/units.hpp"
#include "libbase/time/clock.hpp"
#include "libcomm/proto/frame.hpp"
#include "scfabric/protocol/subcommands.hpp"

namespace sc {
namespace {

constexpr std::size_t kMaxStepBytes = 256 * kKiB;
// After this long without a step, `score` is taken for dead.
constexpr Duration kIdleLimit = 3min;

bool is_called_by_scored() {
  int type = 0;
  socklen_t size = sizeof type;
  return getsockopt(STDIN_FILENO, SOL_SOCKET, SO_TYPE, &type, &size) == 0 && type == SOCK_SEQPACKET;
}

std::string answer_to(std::string_view bytes, const StepHandler& handle) {
  pb::Step step;
  const Result<pb::StepResult> result = parse_message(bytes, step) ? handle(step) : fail("a damaged step");
  if (result) return result->SerializeAsString();
  pb::StepResult failure;
  failure.set_failure(result.error().message);
  return failure.SerializeAsString();
}

}  // namespace

std::vector<int> readable_among(const std::vector<int>& descriptors, TimePoint deadline) {
  std::vector<pollfd> waits;
  waits.reserve(descriptors.size());
  for (const int descriptor : descriptors) waits.push_back({.fd = descriptor, .events = POLLIN});
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(std::max<Duration>(deadline - boot_now(), 0s));
  poll(waits.data(), waits.size(), static_cast<int>(left.count()));
  std::vector<int> readable;
  for (const pollfd& wait : waits) {
    if (wait.revents != 0) readable.push_back(wait.fd);
  }
  return readable;
}

int hold_dialogue(const StepHandler& handle, const std::function<void(TimePoint)>& await_step) {
  if (!is_called_by_scored())
    return refuse("scfabric: only scored runs this; use `score fabric check` or `score fabric bench`");
  std::string step(kMaxStepBytes, '\0');
  while (true) {
    await_step(boot_now() + kIdleLimit);
    const ssize_t count = recv(STDIN_FILENO, step.data(), step.size(), MSG_DONTWAIT);
    if (count == 0) return 0;
    if (count < 0) return refuse("no step came within " + format_duration(kIdleLimit), kExitFailure);
    const std::string answer = answer_to({step.data(), static_cast<std::size_t>(count)}, handle);
    if (send(STDIN_FILENO, answer.data(), answer.size(), MSG_NOSIGNAL) < 0)
      return refuse("cannot answer: " + errno_text(errno), kExitFailure);
  }
}

pb::StepResult step_done() {
  pb::StepResult result;
  result.set_done(true);
  return result;
}

}  // namespace sc
