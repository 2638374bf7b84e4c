#include "scored/keeper/warm/waiting_room.hpp"

#include <fcntl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "libbase/os/fd_passing.hpp"
#include "libcomm/proto/frame.hpp"
#include "scored/attempt/attempt_files.hpp"

namespace sc {
namespace {

// A Docker client needs a moment to remove its container.
constexpr Duration kLeavingLimit = 30s;

enum class Turn : std::uint8_t { kWait, kStart, kLeave };

Turn take_order(const Fd& scored, Standbys& standbys) {
  std::array<char, 16> bytes{};
  const ReceivedPacket packet = receive_with_fds(scored.get(), bytes);
  // This means only that scored left some news unread, and the attempt may still follow.
  if (packet.bytes < 0 && errno == ECONNRESET) return Turn::kWait;
  if (packet.fds.empty()) return Turn::kLeave;
  if (bytes.data() == kTakeAttempt && packet.fds.size() == 3) {
    for (int number = kKeeperLockFd; const Fd& file : packet.fds) dup2(file.get(), number++);
    return Turn::kStart;
  }
  pb::KeeperStart order;
  if (parse_message(read_to_end(packet.fds.front().get(), kMaxFrameBytes).value_or(""), order))
    standbys.on_order(std::move(order), boot_now());
  return Turn::kWait;
}

// Returns whether any child is left. A signal to stop is ignored, since a keeper that left by itself could do
// so just as it is given its attempt. It leaves with scored.
bool reap_children(const Fd& signals, Standbys& standbys) {
  for (signalfd_siginfo info{}; read(signals.get(), &info, sizeof info) > 0;) continue;
  int wait_status = 0;
  pid_t pid = 0;
  while ((pid = waitpid(-1, &wait_status, WNOHANG | __WALL)) > 0) standbys.on_child_exit(pid, wait_status);
  return pid == 0;
}

void leave(const Fd& signals, Standbys& standbys) {
  standbys.drop_all();
  const TimePoint deadline = boot_now() + kLeavingLimit;
  while (reap_children(signals, standbys) && boot_now() < deadline) {
    PollSet ready;
    ready.add(signals.get(), POLLIN, [] {});
    ready.wait(deadline);
  }
  const Containment rest(standbys.cgroup(), getpid());
  rest.kill_all();
  rest.remove_cgroup();
}

}  // namespace

bool await_attempt(Standbys& standbys, const Fd& signals) {
  const Fd scored(kKeeperWaitingFd);
  for (const int number : {kKeeperLockFd, kKeeperListenerFd, kKeeperConnectionFd, kKeeperWaitingFd})
    fcntl(number, F_SETFD, FD_CLOEXEC);
  Turn turn = Turn::kWait;
  while (turn == Turn::kWait) {
    standbys.step(boot_now());
    for (const std::string& line : standbys.take_news())
      send(scored.get(), line.data(), line.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    PollSet ready;
    standbys.watch(ready);
    ready.add(signals.get(), POLLIN, [&] { reap_children(signals, standbys); });
    // This comes last, because an order may destroy a standby whose handler has yet to run.
    ready.add(scored.get(), POLLIN, [&] { turn = take_order(scored, standbys); });
    ready.wait(standbys.next_deadline());
  }
  if (turn == Turn::kLeave) leave(signals, standbys);
  return turn == Turn::kStart;
}

}  // namespace sc
