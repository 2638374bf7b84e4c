// Tests the ring itself, without the product, so that a fault of the lab is not mistaken for one of Scorewatch.
#include "tests/lab/fixture.hpp"

namespace sc::test {
namespace {

class RingHarness : public RingTest {};

// Returns a command that pings with one full-sized frame, which may not be fragmented.
std::string ping(const Interface& target) {
  return fmt::format("ping -c 1 -W 5 -M do -s 8972 {}", target.address);
}

TEST_F(RingHarness, EverySubnetCarriesJumboFramesAndThereIsNoOtherRoute) {
  for (const auto& name : kSparks) {
    for (const auto& interface : interfaces_of(name)) {
      if (name < interface.far_guest) {
        EXPECT_THAT(ring.guest(interface.far_guest).run(ping(interface)), exits(0)) << interface.label();
      }
    }
    EXPECT_THAT(lines(ring.guest(name).must_run("ip route")), AllOf(SizeIs(4), Each(HasSubstr("scope link"))));
  }
}

}  // namespace
}  // namespace sc::test
