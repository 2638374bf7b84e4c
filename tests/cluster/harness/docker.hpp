// A private Docker engine on one host, from what scripts/container-engines has unpacked. It has its own /run
// and cgroups, so it never meets the machine's Docker. Its images are "box", of busybox, and "greeter", the
// same with an ENTRYPOINT.
#pragma once

#include "tests/cluster/harness/host.hpp"

namespace sc::test {

bool has_docker_engine();
// Puts the engine's client in $PATH, aimed at each host's own engine. Call it before any other use of `docker`.
void use_private_docker();

class Docker {
 public:
  // Root and nobody may use it.
  explicit Docker(const Host& host);

  // Waits for the engine, and imports the images.
  void await_ready() const;
  Process& daemon() { return daemon_; }
  // `docker ARGUMENTS`, split at blanks. Returns its output, and throws if it fails.
  std::string client(std::string_view arguments) const;
  // Running or not.
  Words containers() const;

 private:
  const Host& host_;
  Process daemon_;
};

}  // namespace sc::test
