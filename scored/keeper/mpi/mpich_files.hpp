// Finds and removes the shared memory files that one attempt's MPICH ranks left in /dev/shm. MPICH removes such
// a file only once every rank has opened it, so ranks that die early leave it behind.
#pragma once

#include <set>

#include "libbase/os/process_tree.hpp"
#include "libbase/text/text.hpp"

namespace sc {

class MpichFiles {
 public:
  // Takes a value that a rank published through PMI. MPICH 4 passes its file's name on that way, in
  // hexadecimal.
  void note_published(std::string_view value);
  // Takes the name of the job's PMI space or PMIx namespace. MPICH 5 names its files after a hash of it.
  void note_world(std::string_view name);
  // Notes the files that these processes hold open. MPICH shares no file between jobs.
  void note_open_files(const Pids& processes);
  // Removes the noted files, but only those of `owner`, since the names came from the job.
  void remove(uid_t owner) const;

 private:
  void note_path(std::string_view path);

  std::set<std::string> names_;
  Words prefixes_;
};

}  // namespace sc
