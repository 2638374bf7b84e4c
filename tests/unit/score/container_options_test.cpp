#include "score/run/container_options.hpp"

#include <gtest/gtest.h>

namespace sc {
namespace {

TEST(ContainerOptions, AnOptionMayBringItsValue) {
  EXPECT_EQ(split_container_arguments({"-v /a b:/c", "--env=A=b c", "--label", "x y", "--read-only "}),
            (Words{"-v", "/a b:/c", "--env=A=b c", "--label", "x y", "--read-only"}));
}

TEST(ContainerOptions, WarnOfAContainerThatTheJobStartsItself) {
  for (const Words& command : std::vector<Words>{{"docker", "run", "box"},
                                                 {"sudo", "-E", "/usr/bin/docker", "container", "run", "box"},
                                                 {"podman", "--log-level", "info", "run", "box"},
                                                 {"docker", "compose", "-f", "a.yml", "up"},
                                                 {"docker-compose", "up"},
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
