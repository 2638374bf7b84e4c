// Finds the MPI library that a program links, directly or through other libraries, as the dynamic loader would.
// It runs nothing, and can block on a disk.
#pragma once

#include <set>

#include "libbase/os/files.hpp"
#include "scored/core/start_round.hpp"

namespace sc {

struct MpiLibrary {
  MpiKind kind = MpiKind::kUnknown;
  Path file;  // Empty if it is not installed.
};

class MpiFinder {
 public:
  // `library_path` is the job's LD_LIBRARY_PATH, in which a relative folder starts at `directory`.
  MpiFinder(Path directory, Words library_path)
      : directory_(std::move(directory)), library_path_(std::move(library_path)) {}

  // Returns the first MPI library that the ELF file `program` loads. A library that an earlier call has read
  // is not read again, which bounds the work of all calls together.
  MpiLibrary linked_by(const Path& program);

 private:
  Path find_library(const Words& folders, const std::string& name);

  Path directory_;
  Words library_path_;
  std::set<std::string> seen_;
  std::string loader_cache_;
};

}  // namespace sc
