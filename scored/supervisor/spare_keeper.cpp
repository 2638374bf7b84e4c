#include "scored/supervisor/spare_keeper.hpp"

#include <sys/socket.h>

#include "libbase/os/random.hpp"
#include "scored/supervisor/waiting_keepers.hpp"

namespace sc {
namespace {

// The next spare is started this late, so that it takes no CPU from the launch that used the last one.
constexpr Duration kReplacementDelay = 500ms;

std::vector<rlim_t> own_resource_limits() {
  std::vector<rlim_t> limits;
  for (int resource = 0; resource < RLIM_NLIMITS; ++resource) {
    rlimit limit{};
    getrlimit(resource, &limit);
    limits.insert(limits.end(), {limit.rlim_cur, limit.rlim_max});
  }
  return limits;
}

// A failure is not reported. The next attempt then forks its own keeper, and tells its user if that fails too.
std::optional<SpareKeeper::Started> fork_spare(const std::string& node) {
  auto sockets = make_socket_pair(SOCK_SEQPACKET);
  const std::string mark = fmt::format("spare-{:x}@{}", random_id(), node);
  if (!sockets || !spawn_waiting_keeper(mark, sockets->theirs)) return {};
  return SpareKeeper::Started{std::move(sockets->ours), mark};
}

}  // namespace

SpareKeeper::SpareKeeper(EventLoop& loop, Worker& starter, std::string node)
    : starter_(starter), node_(std::move(node)), timer_(loop) {
  timer_.after(0s, [this] { start(); });
}

std::optional<SpareKeeper::Started> SpareKeeper::take() {
  if (!is_on_its_way_) timer_.after(kReplacementDelay, [this] { start(); });
  is_on_its_way_ = true;
  // An admin who changes scored's limits with prlimit means them for the next job.
  if (its_limits_ != own_resource_limits()) waiting_.reset();
  return std::exchange(waiting_, std::nullopt);
}

void SpareKeeper::start() {
  its_limits_ = own_resource_limits();
  starter_.run([node = node_] { return fork_spare(node); },
               [this](std::optional<Started> started) {
                 waiting_ = std::move(started);
                 is_on_its_way_ = false;
               });
}

}  // namespace sc
