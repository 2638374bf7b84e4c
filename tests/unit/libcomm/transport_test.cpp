// Tests the choice between TCP and RDMA.
#include "libcomm/channel/transport.hpp"

#include "libcomm/rdma/rdma.hpp"
#include "tests/unit/libbase/checks.hpp"

namespace sc::checks {
namespace {

Words plan(Transport transport) {
  Words texts;
  for (const auto& target : targets_for({{"head", 1}, {"localhost", 2}}, transport))
    texts.push_back(target.text());
  return texts;
}

TEST(Transport, LoopbackIsAlwaysTcpAndAutoTriesRdmaLast) {
  EXPECT_EQ(plan(Transport::kTcp), (Words{"head:1", "localhost:2"}));
  EXPECT_EQ(plan(Transport::kRdma), (Words{"head:1 over RDMA", "localhost:2"}));
  EXPECT_EQ(plan(Transport::kAuto), (Words{"head:1", "localhost:2", "head:1 over RDMA"}));
}

TEST(Transport, RdmaAloneSaysWhatTheHostLacks) {
  if (may_have_rdma()) GTEST_SKIP() << "this host may have RDMA";
  EventLoop loop;
  EXPECT_TRUE(fails_with(listen_on(loop, {{"head", 0}}, Transport::kRdma), "no /dev/infiniband/rdma_cm"));
  EXPECT_TRUE(listen_on(loop, {{"localhost", 0}}, Transport::kRdma));
}

TEST(Transport, AnAddressKnowsTheInterfaceThatHoldsIt) {
  EXPECT_EQ(must(look_up({"127.0.1.1", 1})).front().interface(), "lo");
  EXPECT_EQ(must(look_up({"::ffff:127.0.0.1", 1})).front().host(), "127.0.0.1");
  EXPECT_EQ(must(look_up({"203.0.113.77", 1})).front().interface(), std::nullopt);
}

}  // namespace
}  // namespace sc::checks
