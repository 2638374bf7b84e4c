#include "scored/supervisor/waiting_keepers.hpp"

#include <thread>

#include "libbase/log/log.hpp"
#include "libbase/os/fd_passing.hpp"
#include "libbase/os/memory_file.hpp"
#include "libbase/os/process.hpp"
#include "libbase/os/random.hpp"
#include "scored/attempt/attempt_files.hpp"
#include "scored/attempt/containment.hpp"
#include "scored/supervisor/sweep.hpp"

namespace sc {
namespace {

// A cgroup can be removed only once the processes in it have finished dying.
void remove_when_empty(const Path& cgroup) {
  const Containment left(cgroup, 0);
  for (int tries = 0; tries < 100 && access(cgroup.c_str(), F_OK) == 0; ++tries) {
    left.kill_all();
    std::this_thread::sleep_for(20ms);
    left.remove_cgroup();
  }
}

}  // namespace

bool spawn_waiting_keeper(const std::string& mark, const Fd& socket) {
  std::vector<int> fds(kKeeperWaitingFd, -1);
  fds.push_back(socket.get());
  return spawn({sibling_program(kKeeperProgram), mark}, fds).has_value();
}

void WaitingKeepers::order(pb::KeeperStart start) {
  const AttemptId attempt{start.launch().attempt_id()};
  auto sent = waiting_.contains(attempt) ? Result<>() : start_keeper(attempt, start);
  if (sent) {
    start.set_cgroup(waiting_.at(attempt).cgroup);
    sent = memory_file("order", start.SerializeAsString()).and_then([&](const Fd& file) -> Result<> {
      if (send_with_fds(waiting_.at(attempt).socket->fd(), kStandBy, {file.get()})) return {};
      return fail_errno("cannot reach their keeper");
    });
  }
  if (!sent)
    log(Level::kWarning, "job {}: no standbys: {}", JobId{start.launch().job_id()}, sent.error().message);
}

Result<> WaitingKeepers::start_keeper(AttemptId attempt, const pb::KeeperStart& start) {
  auto sockets = make_socket_pair(SOCK_SEQPACKET);
  if (!sockets) return fail(sockets.error());
  // The keeper that an earlier scored had for this attempt may still be removing its own cgroup.
  waiting_[attempt] = {JobId{start.launch().job_id()},
                       start.cgroup().empty() ? "" : fmt::format("{}-{:x}", start.cgroup(), random_id()),
                       std::make_unique<FdWatch>(loop_, std::move(sockets->ours))};
  follow_news(attempt);
  const auto fork_keeper = [mark = attempt_mark(attempt, start.launch().node()),
                            theirs = std::make_shared<Fd>(std::move(sockets->theirs))] {
    return spawn_waiting_keeper(mark, *theirs);
  };
  starter_.run(fork_keeper, [this, attempt](bool is_started) {
    if (waiting_.contains(attempt)) waiting_.at(attempt).has_started = is_started;
  });
  return {};
}

void WaitingKeepers::follow_news(AttemptId attempt) {
  waiting_.at(attempt).socket->when_readable([this, attempt] {
    const Waiting& keeper = waiting_.at(attempt);
    std::array<char, 2048> line{};
    const ssize_t count = recv(keeper.socket->fd(), line.data(), line.size() - 1, 0);
    if (count > 0) log(Level::kInfo, "job {}: {}", keeper.job, printable(line.data()));
    if (count > 0 || (count < 0 && errno == EAGAIN)) return follow_news(attempt);
    log(Level::kWarning, "job {}: the keeper of its standbys has died, so its next start here is cold",
        keeper.job);
    cleaner_.run([cgroup = keeper.cgroup] { remove_when_empty(cgroup); });
    waiting_.erase(attempt);
  });
}

void WaitingKeepers::drop(const std::function<bool(AttemptId)>& is_useless) {
  std::erase_if(waiting_, [&](const auto& entry) { return is_useless(entry.first); });
}

std::optional<std::string> WaitingKeepers::cgroup_of(AttemptId attempt) const {
  const auto found = waiting_.find(attempt);
  return found != waiting_.end() && found->second.has_started ? std::optional(found->second.cgroup)
                                                              : std::nullopt;
}

Fd WaitingKeepers::take(AttemptId attempt) {
  const auto keeper = waiting_.extract(attempt);
  if (!keeper || !keeper.mapped().has_started) return {};
  return duplicate(keeper.mapped().socket->fd());
}

}  // namespace sc
