// Looks at the host for scdocker, as the job's user and with a rank's variables. All of it can block.
#pragma once

#include "scored/container/docker_arguments.hpp"

namespace sc {

struct EngineProgram {
  Engine engine = Engine::kDocker;
  std::string name = "docker";
};

// `docker` from the job's PATH, which may be Podman under that name, or else `podman`.
EngineProgram find_engine();
// It also makes the folder that is the containers' home.
ContainerHost inspect_host(Engine engine);

}  // namespace sc
