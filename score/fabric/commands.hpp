// The subcommands of `score fabric`. Each returns its exit code.
#pragma once

#include "libtopo/plan/request.hpp"
#include "score/fabric/source.hpp"

namespace sc {

struct CheckOptions {
  bool json = false;
  std::string save;
  std::string against;
};

struct MapOptions {
  std::string format;  // "text", "dot" or "svg". If it is empty, the ending of `out` decides.
  std::string out;
  std::string against;
  bool unfolded = false;
};

struct PlanOptions {
  topo::PlanRequest request;
  std::string out;
  bool force = false;
};

struct BenchOptions {
  std::string time = "1s";  // How long each direction of each path is read.
  std::string nodes;        // Only the paths among these nodes are measured. Empty means all.
  bool json = false;
};

// Parses the arguments that follow "fabric", and runs the subcommand that they name.
int run_fabric_command_line(const Words& arguments);

int show_fabric(const FabricSource& source, bool json);
int check_fabric(const FabricSource& source, const CheckOptions& options);
int map_fabric(const FabricSource& source, const MapOptions& options);
int plan_fabric(const PlanOptions& options);
// An empty `config` means the usual search for one.
int bench_fabric(const Path& config, const BenchOptions& options);

}  // namespace sc
