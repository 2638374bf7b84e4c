#include "score/run/container_options.hpp"

#include <gtest/gtest.h>

namespace sc {
namespace {

TEST(ContainerOptions, WarnOfAContainerThatTheJobStartsItself) {
  for (const Words& command : std::vector<Words>{{"docker", "run", "box"},
                                                 {"sudo", "-E", "/usr/bin/docker", "container", "run", "box"},
                                                 {"podman", "--log-level", "info", "run", "box"},
                                                 {"docker", "compose", "-f", "a.yml", "up"},
                                                 {"docker-compose", "up"},
                                                 {"sh", "-c", R"(ssh a "sh -c 'docker run box'")"},
                                                 {"sh", "-c", R"(echo it\'s; docker run box \)"},
                                                 {"sh", "-c", "cd x&&docker run box"}})
    EXPECT_TRUE(container_warning(command)) << join(command, " ");
  for (const Words& command : std::vector<Words>{{"docker", "pull", "run"},
                                                 {"docker", "ps"},
                                                 {"./not-docker", "run"},
                                                 {"sh", "-c", "docker --version; run"}})
    EXPECT_FALSE(container_warning(command)) << join(command, " ");
}

}  // namespace
}  // namespace sc
