// Reads a job's program and its libraries' settings on this node, before the ranks start. It does so on a
// thread that is never joined, because a hung file system must not keep the keeper from enforcing its lease.
#pragma once

#include <atomic>
#include <memory>

#include "scored/keeper/launch/rank_launcher.hpp"
#include "scored/keeper/scan/command_scan.hpp"
#include "scored/keeper/scan/script_check.hpp"

namespace sc {

struct JobFindings {
  CommandFacts command;
  ScriptVerdict script;
  Variables settings;  // From the config files of NCCL and Open MPI.
};

class JobScan {
 public:
  JobScan(const pb::JobSpec& spec, const RankLauncher& launcher);

  // Returns a descriptor that becomes readable when the scan is done.
  int fd() const { return shared_->bell.fd(); }
  // Returns null until the scan is done.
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
