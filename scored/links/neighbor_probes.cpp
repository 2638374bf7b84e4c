#include "scored/links/neighbor_probes.hpp"

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>

#include "libbase/time/clock.hpp"
#include "libcomm/stream/socket_address.hpp"
#include "scored/attempt/containment.hpp"
#include "scored/links/stalled_sockets.hpp"

namespace sc {
namespace {

constexpr std::size_t kMaxNeighbors = 64;
// A job that ends sooner than this costs no probe.
constexpr Duration kFirstProbeDelay = 100ms;
// A refusal is an answer too. This port lies above those that Linux hands out, so a job is unlikely to have it.
constexpr std::uint32_t kUnusedPort = 61009;

using Neighbors = std::map<std::string, pb::Neighbor>;

struct ProbedAttempt {
  AttemptId id;
  pb::KeeperStatus keeper;
  std::string mark;
};

// Only these errors say that the way is closed. A refusal, or a lack of our own, does not.
bool means_no_way(int error) { return error == EHOSTUNREACH || error == ENETUNREACH || error == ETIMEDOUT; }

// Calls each neighbor, and removes those that answer within the limit.
void remove_answering(Neighbors& silent, bool tries_unused_port, Duration limit) {
  std::vector<Fd> sockets;
  std::vector<pollfd> waits;
  Words names;
  const auto call = [&](const pb::Neighbor& neighbor, std::uint32_t port) {
    const Address address{neighbor.address(), static_cast<std::uint16_t>(port)};
    const auto found = address.is_numeric() ? look_up(address) : std::vector<SocketAddress>();
    if (!found || found->empty()) return (void)silent.erase(neighbor.node());
    const SocketAddress& to = found->front();
    Fd opened(socket(to.get()->sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
    const int error = opened && connect(opened.get(), to.get(), to.size()) == 0 ? 0 : errno;
    if (error == EINPROGRESS) {
      waits.push_back({opened.get(), POLLOUT, 0});
      names.push_back(neighbor.node());
      sockets.push_back(std::move(opened));
    } else if (!means_no_way(error)) {
      silent.erase(neighbor.node());
    }
  };
  for (const auto& [name, neighbor] : Neighbors(silent)) {
    call(neighbor, neighbor.port());
    if (tries_unused_port) call(neighbor, kUnusedPort);
  }
  for (const TimePoint deadline = boot_now() + limit; !silent.empty() && boot_now() < deadline;) {
    poll(waits.data(), waits.size(), static_cast<int>(std::max<Duration>(deadline - boot_now(), 1ms) / 1ms));
    for (std::size_t index = 0; index < waits.size(); ++index) {
      if (waits[index].revents == 0) continue;
      int error = 0;
      socklen_t size = sizeof error;
      getsockopt(waits[index].fd, SOL_SOCKET, SO_ERROR, &error, &size);
      if (!means_no_way(error)) silent.erase(names[index]);
      waits[index] = {-1, 0, 0};
    }
  }
}

std::vector<pb::Unreached> probe_neighbors(Neighbors silent, const std::vector<ProbedAttempt>& attempts,
                                           Duration limit) {
  remove_answering(silent, false, limit / 4);
  // A firewall may cover only scored's port.
  remove_answering(silent, true, limit);
  std::vector<pb::Unreached> found;
  if (silent.empty()) return found;
  const StalledSockets stalled =
      find_stalled_sockets(read_file("/proc/net/tcp").value_or("") + read_file("/proc/net/tcp6").value_or(""));
  for (const auto& [name, neighbor] : silent) {
    pb::Unreached& unreached = found.emplace_back();
    unreached.set_node(name);
    const auto sockets = stalled.find(neighbor.address());
    if (sockets == stalled.end()) continue;
    for (const ProbedAttempt& attempt : attempts) {
      Containment ranks(attempt.keeper.cgroup(), attempt.keeper.pid());
      if (attempt.keeper.has_containers()) ranks.set_containers(find_containers(attempt.mark));
      if (hold_any_socket(ranks.processes(), sockets->second)) unreached.add_stalled_attempts(raw(attempt.id));
    }
  }
  return found;
}

}  // namespace

void NeighborProbes::describe(pb::Heartbeat& heartbeat) {
  // A finding outlives its attempt a little, because the job's next one may fail before a round can end.
  const TimePoint oldest = boot_now() - 4 * probe_limit();
  std::erase_if(findings_, [&](const auto& entry) { return entry.second.found_at < oldest; });
  for (const auto& [name, finding] : findings_) *heartbeat.add_unreached() = finding.unreached;
  if (is_probing_) return;
  Words wanted;
  for (const auto& [attempt, neighbors] : core_.neighbors()) {
    for (const pb::Neighbor& neighbor : neighbors) wanted.push_back(neighbor.node());
  }
  // A new neighbor need not wait for the next round.
  const bool is_due = !wanted.empty() && (!timer_.pending() || wanted != last_probed_);
  last_probed_ = std::move(wanted);
  if (is_due) timer_.after(kFirstProbeDelay, [this] { begin_round(); });
}

void NeighborProbes::begin_round() {
  Neighbors all;
  Words names;
  std::vector<ProbedAttempt> attempts;
  for (const auto& [attempt, neighbors] : core_.neighbors()) {
    attempts.push_back({attempt, keepers_.status(attempt), attempt_mark(attempt, node_)});
    for (const pb::Neighbor& neighbor : neighbors) {
      if (all.size() == kMaxNeighbors || all.contains(neighbor.node())) continue;
      all[neighbor.node()] = neighbor;
      names.push_back(neighbor.node());
    }
  }
  if (all.empty()) return;
  is_probing_ = true;
  worker_.run([all, attempts, limit = probe_limit()] { return probe_neighbors(all, attempts, limit); },
              [this, names](const std::vector<pb::Unreached>& silent) { finish_round(names, silent); });
}

void NeighborProbes::finish_round(const Words& probed, const std::vector<pb::Unreached>& silent) {
  is_probing_ = false;
  const bool had_findings = !findings_.empty();
  for (const std::string& name : probed) findings_.erase(name);
  for (const pb::Unreached& unreached : silent) findings_[unreached.node()] = {unreached, boot_now()};
  timer_.after(silent.empty() ? 3 * probe_limit() : probe_limit() / 2, [this] { begin_round(); });
  if (had_findings || !silent.empty()) on_change_();
}

}  // namespace sc
