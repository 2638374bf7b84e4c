// Tests how samples of ports become reports, disturbances and log lines.
#include "scored/core/ports/port_tracker.hpp"

#include <fmt/core.h>
#include <gmock/gmock.h>

namespace sc {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;

PortSample ethernet(std::string name = "eth1", std::uint64_t instance = 7) {
  return {.name = std::move(name),
          .state = PortState::kActive,
          .rate_mbps = 200'000,
          .net_instance = instance,
          .carrier_changes = 10,
          .errors = {{"rx_crc_errors", 5}},
          .addresses = {"192.0.2.1/24"}};
}

PortSample roce() {
  PortSample port = ethernet();
  port.rdma_name = "mlx5_0:1";
  port.rdma_instance = 100;
  port.link_downed = 0;
  return port;
}

PortSample infiniband() {
  return {.name = "mlx5_0:1",
          .rdma_name = "mlx5_0:1",
          .state = PortState::kActive,
          .rdma_instance = 100,
          .link_downed = 0};
}

class PortTrackerTest : public testing::Test {
 protected:
  // Feeds the samples a second after the last ones, and returns the report of the first port.
  pb::Port see(std::vector<PortSample> samples) {
    now_ += 1s;
    for (const auto& line : tracker_.on_samples(std::move(samples), now_)) log_.push_back(line.message);
    return tracker_.reports().at(0);
  }

  Words names() const {
    Words names;
    for (const auto& port : tracker_.reports()) names.push_back(port.name());
    return names;
  }

  TimePoint now_{1h};
  PortTracker tracker_{{}, now_};
  Words log_;
};

TEST_F(PortTrackerTest, APortIsQuietFromWhenItWasFirstSeen) {
  see({ethernet()});
  const pb::Port port = see({ethernet()});
  EXPECT_TRUE(port.up());
  EXPECT_EQ(port.state(), "active");
  EXPECT_EQ(port.rate_mbps(), 200'000U);
  EXPECT_EQ(from_stamp(port.quiet_since()), now_ - 1s);
  EXPECT_EQ(port.disturbances(), 0U);
  EXPECT_THAT(log_, IsEmpty());
}

TEST_F(PortTrackerTest, AChangeOfStateCountsOnceThoughTheCountersLag) {
  PortSample sample = roce();
  see({sample});
  sample.state = PortState::kDown;
  sample.addresses.clear();
  const pb::Port down = see({sample});
  EXPECT_FALSE(down.up());
  EXPECT_EQ(down.rate_mbps(), 0U);
  EXPECT_THAT(down.addresses(), ElementsAre("192.0.2.1/24"));
  sample.carrier_changes = 11;
  sample.link_downed = 1;
  EXPECT_EQ(see({sample}).disturbances(), 1U);
  sample.state = PortState::kActive;
  sample.carrier_changes = 12;
  EXPECT_EQ(see({sample}).disturbances(), 2U);
  EXPECT_THAT(log_, ElementsAre("port eth1 (mlx5_0:1) went down", "port eth1 (mlx5_0:1) came up"));
}

TEST_F(PortTrackerTest, AFlapThatBothCountersSawCountsOnce) {
  PortSample sample = roce();
  see({sample});
  sample.carrier_changes = 12;
  sample.link_downed = 1;
  const pb::Port port = see({sample});
  EXPECT_TRUE(port.up());
  EXPECT_EQ(port.disturbances(), 1U);
  EXPECT_EQ(port.last_disturbance(), "flapped");
  EXPECT_EQ(from_stamp(port.quiet_since()), now_);
}

TEST_F(PortTrackerTest, InfiniBandFlapsAreSeenByLinkDowned) {
  PortSample sample = infiniband();
  see({sample});
  sample.link_downed = 3;
  EXPECT_EQ(see({sample}).last_disturbance(), "flapped 3 times");
  sample.state = PortState::kInit;
  EXPECT_EQ(see({sample}).state(), "init");
}

TEST_F(PortTrackerTest, ANewRateAndNewErrorsAreDisturbances) {
  PortSample sample = ethernet();
  see({sample});
  sample.rate_mbps = 2500;
  EXPECT_EQ(see({sample}).last_disturbance(), "changed its rate from 200 to 2.5 Gb/s");
  sample.errors.clear();
  sample.rate_mbps = 0;
  EXPECT_EQ(see({sample}).disturbances(), 1U);
  sample.errors["rx_crc_errors"] = 35;
  EXPECT_EQ(see({sample}).last_disturbance(), "counted 30 more rx_crc_errors");
  EXPECT_EQ(see({sample}).disturbances(), 2U);
}

TEST_F(PortTrackerTest, BitErrorsDisturbOnlyAboveWhatTheLinksRateAllows) {
  // One error in 10 s is half of what 200 Gb/s allows, and ten times what 10 Gb/s does.
  for (const auto& [rate_mbps, is_disturbed] : {std::pair{200'000U, false}, {10'000U, true}}) {
    tracker_ = PortTracker({}, now_);
    PortSample sample = infiniband();
    sample.rate_mbps = rate_mbps;
    for (unsigned second = 0; second < 600; ++second) {
      sample.errors["symbol_error"] = second / 10;
      see({sample});
    }
    EXPECT_EQ(see({sample}).disturbances() > 0, is_disturbed) << rate_mbps;
  }
}

TEST_F(PortTrackerTest, ALongQuietSpellExcusesNoBurstAndEveryRetrainingCounts) {
  PortSample sample = infiniband();
  sample.errors = {{"symbol_error", 0}, {"link_error_recovery", 0}};
  see({sample});
  now_ += 24h;
  see({sample});
  sample.errors["symbol_error"] = 20;
  EXPECT_EQ(see({sample}).last_disturbance(), "counted 20 more symbol_error");
  sample.errors["link_error_recovery"] = 1;
  EXPECT_EQ(see({sample}).last_disturbance(), "counted 1 more link_error_recovery");
}

TEST_F(PortTrackerTest, ASaturatedCounterIsToldOnceUntilItIsCleared) {
  PortSample sample = infiniband();
  sample.errors["symbol_error"] = 65535;
  sample.infiniband = true;
  sample.link_downed = 255;
  for (int second = 0; second < 5; ++second) see({sample});
  EXPECT_THAT(log_, ElementsAre(testing::HasSubstr("saturated link_downed at 255 and symbol_error at 65535")));
  sample.errors["symbol_error"] = 0;
  EXPECT_EQ(see({sample}).disturbances(), 1U);
  sample.errors["symbol_error"] = 65535;
  EXPECT_THAT(see({sample}).last_disturbance(), testing::HasSubstr("saturated symbol_error at 65535"));
}

TEST_F(PortTrackerTest, ClearedCountersAreNoError) {
  PortSample sample = ethernet();
  see({sample});
  sample.carrier_changes = 0;
  sample.errors["rx_crc_errors"] = 0;
  EXPECT_EQ(see({sample}).disturbances(), 0U);
  sample.errors["rx_crc_errors"] = 10;
  EXPECT_EQ(see({sample}).disturbances(), 1U);
}

TEST_F(PortTrackerTest, ARemovedPortStaysAndIsTheSameWhenItReturns) {
  see({ethernet()});
  const pb::Port missing = see({});
  EXPECT_EQ(missing.state(), "missing");
  EXPECT_THAT(missing.addresses(), SizeIs(1));
  PortSample again = ethernet("eth1", 8);
  again.carrier_changes = 100;
  EXPECT_EQ(see({again}).disturbances(), 2U);
  EXPECT_EQ(see({ethernet("eth1", 9)}).last_disturbance(), "was removed and added again");
  EXPECT_THAT(names(), ElementsAre("eth1"));
}

TEST_F(PortTrackerTest, ARocePortIsMissingWithoutItsRdmaDevice) {
  see({roce()});
  const pb::Port port = see({ethernet()});
  EXPECT_EQ(port.state(), "missing");
  EXPECT_EQ(port.rdma_name(), "mlx5_0:1");
  EXPECT_TRUE(see({roce()}).up());
}

TEST_F(PortTrackerTest, ARenamedDeviceLeavesNoMissingPort) {
  see({ethernet("eth1")});
  see({ethernet("enp1s0")});
  EXPECT_THAT(names(), ElementsAre("enp1s0"));
}

TEST_F(PortTrackerTest, ANamedPortIsMissingUntilItAppearsUnderAnyOfItsNames) {
  for (const char* name : {"eth1", "mlx5_0:1", "mlx5_0"}) {
    tracker_ = PortTracker({name}, now_);
    EXPECT_EQ(tracker_.reports().at(0).state(), "unknown");
    EXPECT_EQ(see({}).state(), "missing");
    EXPECT_EQ(from_stamp(see({roce()}).quiet_since()), now_);
    EXPECT_THAT(names(), ElementsAre("eth1")) << name;
  }
}

TEST_F(PortTrackerTest, APortThatNeverHadACableIsNotLogged) {
  PortSample sample = ethernet();
  sample.state = PortState::kDown;
  EXPECT_EQ(see({sample}).state(), "down");
  see({});
  see({sample});
  EXPECT_THAT(log_, IsEmpty());
}

TEST_F(PortTrackerTest, NoPortIsUpOrQuietThroughAStall) {
  see({ethernet()});
  tracker_.on_stall(now_);
  EXPECT_FALSE(tracker_.reports().at(0).up());
  const pb::Port port = see({ethernet()});
  EXPECT_TRUE(port.up());
  EXPECT_EQ(from_stamp(port.quiet_since()), now_);
}

TEST_F(PortTrackerTest, TheLogIsLimitedAndEndsWithTheLastChange) {
  PortSample sample = ethernet();
  for (int second = 0; second <= 21; ++second) {
    sample.state = second % 2 == 0 ? PortState::kActive : PortState::kDown;
    see({sample});
  }
  EXPECT_THAT(log_, SizeIs(6));
  now_ += 1min;
  see({sample});
  EXPECT_EQ(log_.back(), "port eth1 went down, after 14 changes not logged");
}

TEST_F(PortTrackerTest, OfTooManyPortsTheNamedOnesComeFirst) {
  tracker_ = PortTracker({"eth99"}, now_);
  std::vector<PortSample> samples;
  for (unsigned number = 1; number < 100; ++number)
    samples.push_back(ethernet(fmt::format("eth{}", number), number));
  EXPECT_EQ(see(samples).name(), "eth99");
  const Words first = names();
  EXPECT_THAT(first, SizeIs(kMaxPorts));
  see(samples);
  EXPECT_EQ(names(), first);
}

}  // namespace
}  // namespace sc
