// What a node's ranks are doing, for the record of a hang.
#pragma once

#include "libbase/os/process_tree.hpp"

namespace sc {

// "rank 2: pid 71 (python3, state S, in futex_wait_queue); rank 3: ended". A pid of 0 is a rank that has ended.
std::string describe_ranks(const Pids& ranks, std::uint32_t first_rank);

}  // namespace sc
