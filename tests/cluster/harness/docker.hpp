// A private Docker engine on one host, run from the files that scripts/container-engines has unpacked. It has
// its own /run and cgroups, so it never interferes with the machine's Docker. It has two images: "box" is
// busybox, and "greeter" is the same with an ENTRYPOINT.
#pragma once

#include "tests/cluster/harness/host.hpp"

namespace sc::test {

bool has_docker_engine();
// Puts the Docker client in $PATH, and points it at each host's own engine. Call this before any other use of
// `docker`.
void use_private_docker();

class Docker {
 public:
  // Starts the engine, which the users root and nobody may use.
  explicit Docker(const Host& host);

  // Waits for the engine, and imports the images.
  void await_ready() const;
  Process& daemon() { return daemon_; }
  // Runs `docker ARGUMENTS`, split at blanks. Returns its output, and throws if it fails.
  std::string client(std::string_view arguments) const;
  // Returns all containers, whether they are running or not.
  Words containers() const;

 private:
  const Host& host_;
  Process daemon_;
};

}  // namespace sc::test
