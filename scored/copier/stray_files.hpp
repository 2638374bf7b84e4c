// Finds what a job has written into its copy of the sent folder, outside the kept folders. Such files do not
// come back, so the user must hear where they are.
#pragma once

#include <optional>

#include "libcomm/proto/job.pb.h"
#include "libcopy/listing.hpp"

namespace sc {

class StrayFiles {
 public:
  explicit StrayFiles(const pb::Launch& launch) : launch_(launch) {}

  // Call this once the folder is restored, and before the ranks start.
  void remember_folder() { restored_ = list_unkept_files(); }
  // Returns a note for the user, if any file is new or has changed since.
  std::optional<std::string> describe() const;

 private:
  Listing list_unkept_files() const;

  const pb::Launch& launch_;
  Listing restored_;
};

}  // namespace sc
