// Decides how Docker or Podman runs a rank, and which of the job's variables belong in a container. Touches no
// host.
#pragma once

#include <sys/types.h>

#include "scored/container/gpus.hpp"

namespace sc {

// Its value is the attempt's mark.
inline constexpr std::string_view kContainerLabel = "scorewatch.attempt";

enum class Engine : std::uint8_t { kDocker, kPodman };

struct ContainerHost {
  Engine engine = Engine::kDocker;
  std::optional<GpuGrant> nvidia;  // where there is the driver, and the toolkit that passes it on
  Words amd_gpus;                  // their device files
  bool rdma = false;
  std::string home;  // a folder that outlasts the container; empty if none could be made
  uid_t uid = 0;
  gid_t gid = 0;
  std::vector<gid_t> groups;
};

struct ContainerPlan {
  std::string image;
  Words image_entrypoint;
  Words extra_arguments;  // the user's
  Words command;
  std::string mark;
  std::string entry_program;  // on the host
  std::string directory;
};

// What follows `docker` or `podman`.
Words docker_run_arguments(const ContainerPlan& plan, const ContainerHost& host);
// Without those that describe the host's own software, or that `extra_arguments` set; with what MPI needs
// between containers on one node.
Words container_variables(const Words& environment, const Words& extra_arguments);
// The line that says why the client failed.
std::string docker_complaint(std::string_view output);

}  // namespace sc
