// Decides, without I/O, how Docker or Podman runs a rank, and which of the job's variables it gets.
#pragma once

#include <sys/types.h>

#include "scored/container/gpus.hpp"

namespace sc {

// Each container has this label, with the attempt's mark as its value.
inline constexpr std::string_view kContainerLabel = "scorewatch.attempt";

enum class Engine : std::uint8_t { kDocker, kPodman };

struct ContainerHost {
  Engine engine = Engine::kDocker;
  std::optional<GpuGrant> nvidia;  // Present if the host has NVIDIA's driver and container toolkit.
  Words amd_gpus;                  // Their device files.
  bool rdma = false;
  std::string home;  // A folder that outlasts the container; empty if none could be made.
  uid_t uid = 0;
  gid_t gid = 0;
  std::vector<gid_t> groups;
};

struct ContainerPlan {
  std::string image;
  Words image_entrypoint;
  Words extra_arguments;  // From --container-arg.
  Words command;
  std::string mark;
  std::string entry_program;  // The path of scentry on the host.
  std::string directory;
  Words kept_elsewhere;  // The kept folders that `directory` does not hold.
};

// Returns the entry point that the user has chosen, or else the image's.
Words entrypoint_to_run(const ContainerPlan& plan);
// Returns the words that follow `docker` or `podman` on the command line.
Words docker_run_arguments(const ContainerPlan& plan, const ContainerHost& host);
// Returns the variables for a rank in a container. It leaves out those that describe the host's software or
// that `extra_arguments` set, and adds what MPI needs between containers on one node.
Words container_variables(const Words& environment, const Words& extra_arguments);
// Returns the line of the client's output that says why it failed.
std::string docker_error(std::string_view output);

}  // namespace sc
