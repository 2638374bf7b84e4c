// The program transport_conformance, which runs one suite of tests on either transport, on one host or two.
#include <sys/prctl.h>

#include <csignal>

#include "libbase/exit_codes.hpp"
#include "tests/conformance/census.hpp"
#include "tests/conformance/serving_side.hpp"
#include "tests/conformance/testing_side.hpp"
#include "tests/unit/libbase/checks.hpp"

namespace sc::conformance {
namespace {

constexpr std::uint16_t kDefaultPort = 9910;
constexpr std::string_view kUsage = R"(Usage:
  transport_conformance                               test TCP on loopback
  transport_conformance serve tcp|rdma HOST[:PORT]    on the host that has this address, until it is interrupted
  transport_conformance test tcp|rdma HOST[:PORT]     on another host
GoogleTest's options work too.
)";

int run(const Words& words) {
  drop_locking_privilege();
  if (words.empty()) {
    const ChildServer child(Transport::kTcp, "127.0.0.1");
    Conformance::address = {"127.0.0.1", child.port()};
    return RUN_ALL_TESTS();
  }
  if (words.size() == 3 && (words[1] == "tcp" || words[1] == "rdma")) {
    Conformance::transport = words[1] == "rdma" ? Transport::kRdma : Transport::kTcp;
    Conformance::address = checks::must(parse_address(words[2], kDefaultPort));
    if (words[0] == "test") return RUN_ALL_TESTS();
    if (words[0] == "serve") serve(Conformance::transport, Conformance::address);
    if (words[0] == "child") {
      prctl(PR_SET_PDEATHSIG, SIGKILL);
      serve(Conformance::transport, {Conformance::address.host, 0});
    }
  }
  fmt::print(stderr, "{}", kUsage);
  return kExitUsage;
}

}  // namespace
}  // namespace sc::conformance

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  try {
    return sc::conformance::run({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    fmt::print(stderr, "transport_conformance: {}\n", error.what());
    return sc::kExitFailure;
  }
}
