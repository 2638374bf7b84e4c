// Where `score fabric` gets its fabric: saved files, standard input, this host or the live cluster.
#pragma once

#include <functional>

#include "libbase/os/files.hpp"
#include "libtopo/report.hpp"

namespace sc {

inline constexpr std::size_t kMaxFabricBytes = 256 * kMiB;

struct FabricSource {
  Words files;  // "-" is standard input.
  bool local = false;
  std::string sysfs;
  std::string config;
  bool with_probes = false;
};

// Runs `command` on the fabric and returns its exit code, or reports why there is no fabric.
int with_fabric(const FabricSource& source, const std::function<int(const topo::Fabric&)>& command);
// Does the same, and passes the findings of a check too. `against` names a known good fabric, or is empty.
int with_checked_fabric(FabricSource source, const std::string& against,
                        const std::function<int(const topo::Fabric&, const topo::Report&)>& command);

}  // namespace sc
