// Holds all the processes of one attempt: in a cgroup where there is one, and always below the keeper, which is
// a subreaper, so that a child that daemonizes stays in reach. Containers live in Docker's cgroups, which are
// not ours to touch, so each is held as the tree below its first process.
#pragma once

#include "libbase/os/files.hpp"
#include "libbase/os/process_tree.hpp"

namespace sc {

// The first process of each container of the attempt that has this mark.
Pids find_containers(std::string_view mark);
bool is_container_of(std::string_view mark, pid_t pid, const ProcessInfo& info);

class Containment {
 public:
  // `cgroup` may be empty, and `keeper` 0 when the keeper is dead.
  Containment(Path cgroup, pid_t keeper) : cgroup_(std::move(cgroup)), keeper_(keeper) {}

  // By their first processes.
  void set_containers(Pids containers) { containers_ = std::move(containers); }
  const Pids& containers() const { return containers_; }

  // Parents first, without the dead.
  Pids processes() const;
  // Returns before the ranks are still: a rank deep in the kernel can take seconds, but runs none of its own
  // code meanwhile.
  void freeze() const;
  void thaw() const;
  // Asks every process to stop.
  void signal_all(int signal) const;
  void kill_all() const;
  void remove_cgroup() const;

 private:
  bool write_cgroup(const char* file, std::string_view value) const;
  // Those in containers, and unless `containers_only` those below the keeper.
  Pids trees(bool containers_only = false) const;

  Path cgroup_;
  pid_t keeper_;
  Pids containers_;
};

}  // namespace sc
