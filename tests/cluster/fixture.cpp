#include "tests/cluster/fixture.hpp"

#include <poll.h>

#include "libbase/os/process.hpp"

namespace sc::test {
namespace {

void report_missing(std::string_view what) {
  if (environment_value("CI") == "true") FAIL() << "This test needs " << what << ", and CI may not skip it.";
  GTEST_SKIP() << "This test needs " << what << ".";
}

}  // namespace

void LoopbackTest::TearDown() {
  if (HasFailure()) fmt::print("{}", workspace_.logs());
}

void ClusterTest::SetUp() {
  if (!require(sandbox().isolated, "root, to make namespaces")) return;
  require(!sandbox().cgroup.empty(), "a writable cgroup2 hierarchy");
}

bool require(bool present, std::string_view what) {
  if (!present) report_missing(what);
  return present;
}

testing::Matcher<Outcome> exits(const testing::Matcher<int>& code) {
  return testing::Field("code", &Outcome::code, code);
}

testing::Matcher<Outcome> exits(const testing::Matcher<int>& code, const testing::Matcher<std::string>& err) {
  return AllOf(exits(code), testing::Field("err", &Outcome::err, err));
}

testing::Matcher<Outcome> prints(const testing::Matcher<std::string>& out) {
  return AllOf(exits(0), testing::Field("out", &Outcome::out, out));
}

testing::Matcher<Outcome> prints_lines(const Words& expected) {
  return prints(testing::ResultOf("lines", lines, testing::UnorderedElementsAreArray(expected)));
}

bool is_full(const Pipe& pipe) {
  pollfd room{.fd = pipe.write_end.get(), .events = POLLOUT};
  return poll(&room, 1, 0) == 0;
}

std::string sequence(int count) { return must_run({"seq", "1", std::to_string(count)}); }

std::string noise(std::size_t bytes) { return must_run({"head", "-c", std::to_string(bytes), "/dev/urandom"}); }

}  // namespace sc::test
