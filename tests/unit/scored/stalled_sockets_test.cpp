// Tests the reading of the kernel's table of TCP sockets.
#include "scored/links/stalled_sockets.hpp"

#include <gtest/gtest.h>

namespace sc::test {
namespace {

TEST(StalledSockets, OnlyThoseWithoutAnAnswerCount) {
  const StalledSockets found = find_stalled_sockets(
      R"(  sl  local_address rem_address   st tx_queue rx_queue tr tm->when retrnsmt   uid  timeout inode
   0: 010200C0:A000 020200C0:733C 01 00010000:00000000 01:00000014 00000001  1000        0 11 1
   1: 010200C0:A001 020200C0:733C 01 00000040:00000000 01:00000140 00000004  1000        0 12 1
   2: 010200C0:A002 030200C0:733C 02 00000001:00000000 01:00000064 00000001  1000        0 13 1
   3: 010200C0:A003 030200C0:733C 02 00000001:00000000 01:00000064 00000000  1000        0 14 1
   4: 0000000000000000FFFF0000010200C0:733C 0000000000000000FFFF0000020200C0:A004 01 00000040:00000000 04:00000140 00000000 0 3 15 1
   5: 000000FD000000000000000001000000:733C 000000FD000000000000000002000000:A005 01 00000040:00000000 01:00000140 0000000A 0 0 16 1
   6: cut short
)");
  EXPECT_EQ(found, (StalledSockets{{"192.0.2.2", {"socket:[12]", "socket:[15]"}},
                                   {"192.0.2.3", {"socket:[13]"}},
                                   {"fd00::2", {"socket:[16]"}}}));
}

}  // namespace
}  // namespace sc::test
