// Finds, freezes and kills all the processes of one attempt.
//
// They are in a cgroup if the host allows one. They are always descendants of the keeper, which is a subreaper,
// so a child that daemonizes stays in reach. Containers are the exception: they live in cgroups that belong to
// Docker, so each is tracked as the process tree below its first process.
#pragma once

#include "libbase/os/files.hpp"
#include "libbase/os/process_tree.hpp"

namespace sc {

// Returns the first process of each container of the attempt that has this mark.
Pids find_containers(std::string_view mark);
bool is_container_of(std::string_view mark, pid_t pid, const ProcessInfo& info);

class Containment {
 public:
  // `cgroup` may be empty, and `keeper` 0 when the keeper is dead.
  Containment(Path cgroup, pid_t keeper) : cgroup_(std::move(cgroup)), keeper_(keeper) {}

  // Takes the first process of each of the attempt's containers.
  void set_containers(Pids containers) { containers_ = std::move(containers); }
  const Pids& containers() const { return containers_; }

  // Returns the living processes, parents first.
  Pids processes() const;
  // Freezes every process, without waiting for it. A rank that is deep in the kernel can take seconds to come
  // to rest, but runs none of its own code meanwhile.
  void freeze() const;
  // Returns whether the freeze has taken hold of every process.
  bool is_at_rest() const;
  void thaw() const;
  void signal_all(int signal, const Pids& except = {}) const;
  void kill_all() const;
  void remove_cgroup() const;

 private:
  bool write_cgroup(const char* file, std::string_view value) const;
  // Returns the processes in containers and, unless `containers_only` is set, the keeper's descendants.
  Pids trees(bool containers_only = false) const;

  Path cgroup_;
  pid_t keeper_;
  Pids containers_;
};

}  // namespace sc
