// What a process holds, and how much it may lock.
#pragma once

#include <sys/resource.h>

#include <string>

#include "libbase/config/config.hpp"

namespace sc::conformance {

// "descriptors=9 pinned=76kB qp=1 mr=2 cm_id=1". The last three are the kernel's counts, from iproute2's
// `rdma`.
std::string take_census(Transport transport);

// Binds even root by RLIMIT_MEMLOCK. Call it first: a verbs device refuses a process whose privileges have
// changed since it was opened.
void drop_locking_privilege();

// Sets RLIMIT_MEMLOCK while it lasts.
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
