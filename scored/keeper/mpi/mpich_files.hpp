// MPICH makes its shared memory straight in /dev/shm, and removes a file only once every rank has opened it.
// This collects the files that are known to be one attempt's, so that they can be removed after its ranks have
// died.
#pragma once

#include <set>

#include "libbase/os/process_tree.hpp"
#include "libbase/text/text.hpp"

namespace sc {

class MpichFiles {
 public:
  // A value that a rank here published through PMI. MPICH 4 passes its file's name on in that way.
  void note_published(std::string_view value);
  // MPICH 5 names its files after a hash of the job's PMI space or PMIx namespace.
  void note_world(std::string_view name);
  // What these processes hold open. MPICH shares no file between jobs.
  void note_open_files(const Pids& processes);
  // Only files of the job's user, since the names came from the job.
  void remove(uid_t owner) const;

 private:
  void note_path(std::string_view path);

  std::set<std::string> names_;
  Words prefixes_;
};

}  // namespace sc
