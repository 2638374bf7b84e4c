// Where one attempt lives in a node's state folder.
//
//   attempts/ID/   exists from before the fork until the watcher acknowledges the end, so that no scored ever
//                  starts the attempt twice. It holds `lock`, `socket`, `cgroup` and, at the end, `exit`.
//   output/ID/     the spool, which stays for `score logs`, and `owner`, who may read it.
#pragma once

#include <optional>

#include "libbase/ids.hpp"
#include "libbase/os/files.hpp"
#include "libcomm/proto/job.pb.h"

namespace sc {

// The descriptors that a keeper starts with.
inline constexpr int kKeeperLockFd = 3;
inline constexpr int kKeeperListenerFd = 4;
inline constexpr int kKeeperConnectionFd = 5;

// Every rank inherits this variable, by which a later scored knows the processes that a dead keeper left.
inline constexpr std::string_view kMarkVariable = "SCORE_ATTEMPT";
std::string attempt_mark(AttemptId attempt, std::string_view node);
// Where the PMIx server and Open MPI keep their files and shared memory. It is removed after the attempt.
Path mpi_folder(std::string_view mark);

class AttemptFiles {
 public:
  struct Claim {
    Fd lock;
    Fd listener;
  };

  AttemptFiles(const Path& state_folder, AttemptId attempt);
  static std::vector<AttemptId> find_all(const Path& state_folder);

  // Notes the start. The keeper inherits the claim, so there is no moment when it runs and cannot be found.
  // Fails for an attempt that was ever started here.
  Result<Claim> claim(const Path& cgroup, const std::string& owner = {}) const;
  // For a keeper that tidies up after a dead one.
  Result<Claim> claim_again() const;
  bool is_locked() const;
  Result<Fd> connect() const;
  Path cgroup() const;
  // The name of the job's user, if it has one.
  std::string owner() const;

  Result<> write_exit(const pb::AttemptReport& report) const;
  std::optional<pb::AttemptReport> read_exit() const;
  void forget() const { remove_tree(folder_); }

  const Path& output_folder() const { return output_; }

 private:
  Path folder_;
  Path output_;
};

}  // namespace sc
