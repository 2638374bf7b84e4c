#include "scored/supervisor/spare_keeper.hpp"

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

}  // namespace

SpareKeeper::SpareKeeper(EventLoop& loop, Worker& starter, std::string node)
    : starter_(starter), node_(std::move(node)), timer_(loop) {
  timer_.after(0s, [this] { start(); });
}

std::optional<SpareKeeper::Started> SpareKeeper::take() {
  if (!timer_.pending()) timer_.after(kReplacementDelay, [this] { start(); });
  // An admin who changes scored's limits with prlimit means them for the next job.
  if (its_limits_ != own_resource_limits()) waiting_.reset();
  return std::exchange(waiting_, std::nullopt);
}

// A failure needs no report here: the next attempt forks its own keeper, and tells its user if that fails too.
void SpareKeeper::start() {
  its_limits_ = own_resource_limits();
  const std::string mark = fmt::format("spare-{:x}@{}", random_id(), node_);
  if (auto socket = start_waiting_keeper(starter_, mark)) waiting_ = Started{std::move(*socket), mark};
}

}  // namespace sc
