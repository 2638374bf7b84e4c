// The groups into which the ranks and threads of one role are folded.
#pragma once

#include "score/stack/thread_place.hpp"

namespace sc {

// Equal threads, on one or more ranks of a role.
struct ThreadGroup {
  std::vector<std::uint32_t> ranks;  // Among all the ranks of the attempt.
  std::size_t threads = 0;
  // These describe the first of them. `place` has only the frames that all have in common.
  pid_t pid = 0;
  std::string program;
  bool is_in_child = false;  // Its process is not the one that does the rank's work.
  pb::ThreadStack thread;
  ThreadPlace place;
};

struct RankGroup {
  ThreadGroup main;
  bool has_ended = false;
  bool is_odd = false;
  std::string where;  // Words such as "in `all_reduce`".
  // Other threads of an odd group that are in code of the user's in which no thread of the rest is.
  std::vector<ThreadGroup> odd_threads;

  bool is_known() const { return has_ended || !main.place.key.empty(); }
};

struct RoleStacks {
  std::string role;               // It is empty for a job without roles.
  std::vector<RankGroup> groups;  // The odd ones come first, and then the smallest.
  std::vector<ThreadGroup> other_threads;
  std::string summary;  // One sentence.

  // Returns the rank that differs from the rest, or the first of those that do.
  std::optional<std::uint32_t> odd_rank() const {
    if (groups.empty() || !groups.front().is_odd) return {};
    return groups.front().main.ranks.front();
  }
};

}  // namespace sc
