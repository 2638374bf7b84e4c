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

Result<Fd> start_waiting_keeper(Worker& starter, std::string mark) {
  auto sockets = make_socket_pair(SOCK_SEQPACKET);
  if (!sockets) return fail(sockets.error());
  starter.run([mark = std::move(mark), theirs = std::make_shared<Fd>(std::move(sockets->theirs))] {
    std::vector<int> fds(kKeeperWaitingFd, -1);
    fds.push_back(theirs->get());
    (void)spawn({sibling_program(kKeeperProgram), mark}, fds);
    (*theirs).reset();
  });
  return std::move(sockets->ours);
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
  auto socket = start_waiting_keeper(starter_, attempt_mark(attempt, start.launch().node()));
  if (!socket) return fail(socket.error());
  // The keeper that an earlier scored had for this attempt may still be removing its own cgroup.
  waiting_[attempt] = {JobId{start.launch().job_id()},
                       start.cgroup().empty() ? "" : fmt::format("{}-{:x}", start.cgroup(), random_id()),
                       std::make_unique<FdWatch>(loop_, std::move(*socket))};
  follow_news(attempt);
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
  return found != waiting_.end() ? std::optional(found->second.cgroup) : std::nullopt;
}

Fd WaitingKeepers::take(AttemptId attempt) {
  const auto keeper = waiting_.extract(attempt);
  return keeper ? duplicate(keeper.mapped().socket->fd()) : Fd();
}

}  // namespace sc
