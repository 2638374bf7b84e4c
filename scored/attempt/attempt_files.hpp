// The files of one attempt in a node's state folder.
//
//   attempts/ID/   exists from before the keeper has the attempt until the watcher acknowledges the end,
//                  so that scored never starts an attempt twice. It holds `lock`, `socket`, `cgroup`, `spare`
//                  and, at the end, `exit`.
//   output/ID/     holds the spool, which stays for `score logs`, and `owner`, the user who may read it. If the
//                  attempt hung, it also holds `stacks`.
#pragma once

#include <optional>

#include "libbase/ids.hpp"
#include "libbase/os/files.hpp"
#include "libcomm/proto/job.pb.h"

namespace sc {

// A keeper starts with these descriptors open.
inline constexpr int kKeeperLockFd = 3;
inline constexpr int kKeeperListenerFd = 4;
inline constexpr int kKeeperConnectionFd = 5;
// A keeper that waits for its attempt has only this socket of packets. It answers with lines for scored's log.
inline constexpr int kKeeperWaitingFd = 6;
inline constexpr std::string_view kStandBy = "stand by";   // A file with a KeeperStart comes with it.
inline constexpr std::string_view kTakeAttempt = "start";  // The three descriptors above come with it.

// Every rank inherits the attempt's mark in this variable. scored finds a dead keeper's processes by it.
inline constexpr std::string_view kMarkVariable = "SCORE_ATTEMPT";
// Returns the mark, a text that identifies one attempt on one node.
std::string attempt_mark(AttemptId attempt, std::string_view node);
// Returns the folder for the files and shared memory of PMIx and Open MPI. It is removed after the attempt.
Path mpi_folder(std::string_view mark, std::uint32_t world = 0);
void remove_mpi_folders(std::string_view mark);

// An entry of this name in an attempt's output folder says that it was a task's.
inline constexpr const char* kTaskMark = "task";

class AttemptFiles {
 public:
  struct Claim {
    Fd lock;
    Fd listener;
  };

  AttemptFiles(const Path& state_folder, AttemptId attempt);
  static std::vector<AttemptId> find_all(const Path& state_folder);

  // Records that the attempt starts, and fails if it was ever started here before. The keeper inherits the
  // returned lock and socket, so there is no moment at which it runs and cannot be found.
  Result<Claim> claim(const Path& cgroup, const std::string& owner = {}) const;
  // Takes the lock and socket anew, for a keeper that cleans up after a dead one.
  Result<Claim> claim_again() const;
  void mark_as_task() const;
  // A keeper that was the node's spare has another mark on its command line, by which a sweep must find it.
  bool note_spare_mark(const std::string& mark) const;
  std::string spare_mark() const;
  bool is_locked() const;
  Result<Fd> connect() const;
  Path cgroup() const;
  // Returns the name of the job's user, or an empty string if the job has none.
  std::string owner() const;

  Result<> write_exit(const pb::AttemptReport& report) const;
  std::optional<pb::AttemptReport> read_exit() const;
  void forget() const { remove_tree(folder_); }

  const Path& output_folder() const { return output_; }
  Path stacks_file() const { return output_ / "stacks"; }

 private:
  Path folder_;
  Path output_;
};

}  // namespace sc
