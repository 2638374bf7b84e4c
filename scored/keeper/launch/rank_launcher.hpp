// Forks ranks. It never waits for one to reach its exec, which a hung file system could delay for ever.
#pragma once

#include <optional>

#include "libbase/os/account.hpp"
#include "libbase/os/files.hpp"
#include "scored/attempt/keeper.pb.h"
#include "scored/keeper/launch/rank_limits.hpp"

namespace sc {

// The rank's ends of its pipes. `input` and `pmi` may be closed.
struct RankStreams {
  Fd input, output, errors, pmi;
};

class RankLauncher {
 public:
  // Makes the cgroup, if `start` names one. `oom_score` is what ranks get back in place of the keeper's own.
  static Result<RankLauncher> make(const pb::KeeperStart& start, std::string oom_score,
                                   std::optional<Account> account);

  // Asked before any node starts a rank, so that a job with a missing directory changes nothing anywhere.
  std::optional<pb::Failure> check_directory(TimePoint now) const;
  Result<pid_t> start(const Words& environment, const RankStreams& streams) const;
  // In the same surroundings as a rank. One that cannot start shows it only by its exit status.
  Result<pid_t> start_aide(const Words& argv, const Words& environment, const RankStreams& streams) const;
  // Of the ranks.
  uid_t uid() const { return account_ ? account_->uid : geteuid(); }
  // Absent if they stay who the keeper is.
  const std::optional<Account>& account() const { return account_; }
  // Why a child could not become a rank. It is there to read by the time that child is reaped.
  std::optional<pb::Failure> take_failure(TimePoint now) const;

 private:
  enum class Step : std::uint8_t { kCgroup, kStreams, kUser, kDirectory, kExec, kLoader };
  struct Setback {
    Step step;
    int error;
  };

  RankLauncher(const pb::KeeperStart& start, std::string oom_score, Fd cgroup, Pipe setbacks);
  pb::Failure explain(Setback setback, TimePoint now) const;
  Result<pid_t> fork_child(const Words& argv, const Words& environment, const RankStreams& streams,
                           int setbacks) const;
  [[noreturn]] void become_rank(char** argv, char** environment, const RankStreams& streams, bool join_cgroup,
                                int setbacks) const;

  const pb::KeeperStart* start_;
  Words argv_;
  std::vector<RankLimit> rank_limits_;
  std::vector<RankLimit> aide_limits_;  // not the caller's, which were not chosen for a PMIx server or Docker
  std::string oom_score_;
  pid_t keeper_ = getpid();
  std::optional<Account> account_;
  Fd cgroup_;
  Pipe setbacks_;
};

}  // namespace sc
