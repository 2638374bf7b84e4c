#include "score/hosts/hosts.hpp"

#include <gmock/gmock.h>

namespace sc::test {
namespace {

using testing::ElementsAre;

TEST(Hosts, AnIpv6AddressMayBeInBrackets) {
  EXPECT_THAT(parse_hostfile("[fd00::7] slots=3\r\nalice@[fd00::8]:4\n", "hosts").value(),
              ElementsAre(HostEntry{.host = "fd00::7", .slots = 3}, HostEntry{"fd00::8", "alice", 0, 4}));
  EXPECT_THAT(parse_host_list("[::1]:2,n[1,3]:5").value(),
              ElementsAre(HostEntry{.host = "::1", .slots = 2}, HostEntry{.host = "n1", .slots = 5},
                          HostEntry{.host = "n3", .slots = 5}));
  for (const char* bad : {"[fd00::7]x", "[fd00::7", "n[fd00::7]", "[fd00::7]:many"})
    EXPECT_FALSE(parse_host_list(bad)) << bad;
}

}  // namespace
}  // namespace sc::test
