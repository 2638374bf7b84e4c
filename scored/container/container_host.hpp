// Finds out what the host offers a container. It runs in scdocker, as the job's user and with a rank's
// variables. Every call can block.
#pragma once

#include "scored/container/docker_arguments.hpp"

namespace sc {

struct EngineProgram {
  Engine engine = Engine::kDocker;
  std::string name = "docker";
};

// Finds `docker` in the job's PATH, which may be Podman under that name, or else `podman`.
EngineProgram find_engine();
// Finds the host's GPUs and RDMA devices and the user's groups, and makes the containers' home folder.
ContainerHost inspect_host(Engine engine);

}  // namespace sc
