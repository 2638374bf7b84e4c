// What the tests that look into a running job have in common.
#pragma once

#include "tests/cluster/harness/cluster.hpp"
#include "tests/cluster/harness/workspace.hpp"

namespace sc::test {

// Runs `score stack` until it prints this text, and returns all that it printed then.
inline std::string await_stacks(const Cluster& cluster, int job, std::string_view text) {
  Outcome last;
  try {
    await(fmt::format("`{}` in the stacks", text), [&] {
      last = cluster.score("stack {}", job);
      return contains(last.out, text);
    });
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(fmt::format("{}; they are:\n{}{}", error.what(), last.out, last.err));
  }
  return last.out;
}

inline void await_logs(const Cluster& cluster, int job, std::string_view text) {
  await(fmt::format("`{}` in the output", text),
        [&] { return contains(cluster.score("logs {}", job).out, text); });
}

}  // namespace sc::test
