#include "scored/keeper/launch/rank_limits.hpp"

#include <algorithm>

namespace sc {

std::vector<RankLimit> plan_limits(const pb::JobSpec& spec, rlim_t open_files) {
  std::vector<RankLimit> limits;
  for (int resource = 0; resource < RLIM_NLIMITS; ++resource) {
    rlimit own{};
    if (getrlimit(resource, &own) != 0) continue;
    rlimit wanted = own;
    if (resource == RLIMIT_NOFILE) wanted.rlim_cur = open_files;
    for (const pb::ResourceLimit& limit : spec.resource_limits()) {
      if (limit.resource() == resource) wanted = {limit.soft(), limit.hard()};
    }
    // RDMA pins its buffers, so this limit is raised as far as possible. A login's small default would make the
    // job fall back to TCP.
    if (resource == RLIMIT_MEMLOCK) {
      const rlim_t most = std::max(wanted.rlim_max, own.rlim_max);
      wanted = {most, most};
    }
    wanted.rlim_cur = std::min(wanted.rlim_cur, wanted.rlim_max);
    const rlimit allowed{std::min(wanted.rlim_cur, own.rlim_max), std::min(wanted.rlim_max, own.rlim_max)};
    // A client can claim any limit, so only one that holds the key gets more than the daemon has.
    limits.push_back({resource, spec.user().holds_key() || !spec.has_user() ? wanted : allowed, allowed});
  }
  return limits;
}

void apply_limits(const std::vector<RankLimit>& limits) {
  for (const RankLimit& limit : limits) {
    if (setrlimit(limit.resource, &limit.wanted) != 0) setrlimit(limit.resource, &limit.allowed);
  }
}

}  // namespace sc
