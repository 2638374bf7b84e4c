// Forks ranks. It never waits for one to reach its exec, which a hung file system could delay for ever.
#pragma once

#include <sched.h>

#include <optional>

#include "libbase/os/account.hpp"
#include "libbase/os/files.hpp"
#include "libcomm/job/roles.hpp"
#include "scored/attempt/keeper.pb.h"
#include "scored/keeper/launch/rank_limits.hpp"

namespace sc {

// A rank finds its PMI socket at this descriptor. It is high because shell scripts use 3 to 9 as they please.
inline constexpr int kRankPmiFd = 63;
// With --warm, the hook in a rank's Python finds its keeper here.
inline constexpr int kRankWarmFd = 62;

// These are the rank's ends of its pipes and socket. All but `output` and `errors` may be closed.
struct RankStreams {
  Fd input, output, errors, pmi, warm;
};

// Returns the CPUs that a rank is bound to, which are none if it is not bound. `launch` is that of its role.
cpu_set_t cpus_of(const pb::Launch& launch, std::uint32_t rank_in_seat);

class RankLauncher {
 public:
  // Makes a launcher, and the cgroup if `start` names one. Ranks get `oom_score` in place of the keeper's own.
  static Result<RankLauncher> make(const pb::KeeperStart& start, std::string oom_score,
                                   std::optional<Account> account);

  // Returns a failure if the job's user cannot enter its directory. The keeper asks before any node starts a
  // rank, so that such a job runs nowhere.
  std::optional<pb::Failure> check_directory(TimePoint now) const;
  // Starts a rank of the role. Empty `cpus` leave it unbound.
  Result<pid_t> start(RoleIndex role, const Words& argv, const Words& environment, const cpu_set_t& cpus,
                      const RankStreams& streams) const;
  // Starts a helper process with the ranks' user, cgroup and directory. Only its exit status shows a failure.
  Result<pid_t> start_helper(const Words& argv, const Words& environment, const RankStreams& streams) const;
  // Starts a helper that also has the ranks' limits, and these CPUs.
  Result<pid_t> start_guest(const Words& argv, const Words& environment, const cpu_set_t& cpus,
                            const RankStreams& streams) const;
  // Returns the user that the ranks run as.
  uid_t uid() const { return account_ ? account_->uid : geteuid(); }
  // Returns nothing if the ranks run as the keeper's user.
  const std::optional<Account>& account() const { return account_; }
  // Returns why a child could not become a rank. The reason is available by the time that child is reaped.
  std::optional<pb::Failure> take_failure(TimePoint now) const;

 private:
  enum class Step : std::uint8_t { kCgroup, kStreams, kUser, kBinding, kDirectory, kExec, kLoader };
  struct StartError {
    Step step;
    int error;
    RoleIndex role = 0;
  };

  // What only a rank or a guest has, and no other helper.
  struct RankSettings {
    std::optional<RoleIndex> role;  // A guest has none.
    cpu_set_t cpus;
  };

  RankLauncher(const pb::KeeperStart& start, std::string oom_score, Fd cgroup, Pipe error_pipe);
  pb::Failure explain(StartError failed, TimePoint now) const;
  Result<pid_t> fork_child(const Words& argv, const Words& environment, const RankStreams& streams,
                           const RankSettings* rank) const;
  [[noreturn]] void become_rank(char** argv, char** environment, const RankStreams& streams, bool join_cgroup,
                                const RankSettings* rank) const;

  const pb::KeeperStart* start_;
  std::vector<RankLimit> rank_limits_;
  // Helpers do not get the submitter's limits, which were not chosen for a PMIx server or Docker.
  std::vector<RankLimit> helper_limits_;
  std::string oom_score_;
  pid_t keeper_ = getpid();
  std::optional<Account> account_;
  Fd cgroup_;
  Pipe error_pipe_;
};

}  // namespace sc
