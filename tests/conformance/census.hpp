// Counts the resources that this process holds, and limits how much memory it may lock.
#pragma once

#include <sys/resource.h>

#include <string>

#include "libbase/config/config.hpp"

namespace sc::conformance {

// Returns counts such as "descriptors=9 pinned=76kB qp=1 mr=2 cm_id=1". The last three come from `rdma
// resource`.
std::string take_census(Transport transport);

// Makes RLIMIT_MEMLOCK apply even to root. Call it first, because a verbs device refuses a process whose
// privileges have changed since it opened the device.
void drop_locking_privilege();

// Lowers RLIMIT_MEMLOCK for as long as the object lives.
class LockedMemoryLimit {
 public:
  explicit LockedMemoryLimit(std::size_t bytes);
  LockedMemoryLimit(const LockedMemoryLimit&) = delete;
  LockedMemoryLimit& operator=(const LockedMemoryLimit&) = delete;
  ~LockedMemoryLimit();

 private:
  rlimit before_{};
};

}  // namespace sc::conformance
