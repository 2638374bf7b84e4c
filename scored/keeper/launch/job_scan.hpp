// Reads what a job will meet on this node: its program, and its libraries' own settings. The files are read on
// a thread that nobody waits for, since a hung file system must not keep the keeper from its lease.
#pragma once

#include <atomic>
#include <memory>

#include "scored/keeper/launch/rank_launcher.hpp"
#include "scored/keeper/scan/linked_mpi.hpp"
#include "scored/keeper/scan/script_check.hpp"

namespace sc {

struct JobFindings {
  CommandFacts command;
  ScriptVerdict script;
  Variables settings;  // from the files of NCCL and Open MPI
};

class JobScan {
 public:
  JobScan(const pb::JobSpec& spec, const RankLauncher& launcher);

  // Readable once it is done.
  int fd() const { return shared_->bell.fd(); }
  // Null until then.
  const JobFindings* findings() const { return shared_->done ? &shared_->findings : nullptr; }

 private:
  struct Shared {
    Doorbell bell;
    JobFindings findings;
    std::atomic<bool> done = false;
  };

  std::shared_ptr<Shared> shared_ = std::make_shared<Shared>();
};

}  // namespace sc
