// `score fabric bench`: measures RDMA reads over each cable of a live cluster.
#pragma once

#include "libbase/os/files.hpp"

namespace sc {

struct BenchOptions {
  std::string time = "1s";  // --time: how long each direction of each path is read
  std::string nodes;        // -w, --nodes: only the paths among these; empty for all
  bool json = false;
};

// Returns the exit code. An empty `config` means the usual search for one.
int bench_fabric(const Path& config, const BenchOptions& options);

}  // namespace sc
