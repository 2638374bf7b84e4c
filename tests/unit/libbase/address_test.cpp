// Tests how addresses are parsed and expanded.
#include "libbase/text/address.hpp"

#include "libbase/text/text.hpp"
#include "tests/unit/libbase/checks.hpp"

namespace sc::checks {
namespace {

Address parsed(std::string_view text) { return must(parse_address(text, 7)); }

std::string expanded(std::string_view pattern) {
  Words texts;
  for (const auto& address : must(expand_addresses(pattern, 7))) texts.push_back(address.text());
  return join(texts, " ");
}

TEST(Address, ReadsHostAndPort) {
  EXPECT_EQ(parsed("head").text(), "head:7");
  EXPECT_EQ(parsed(" 10.0.0.1:65535 ").text(), "10.0.0.1:65535");
  EXPECT_EQ(parsed("[fd00::1]:80").text(), "[fd00::1]:80");
  EXPECT_EQ(parsed("[fe80::1%eth0]").text(), "[fe80::1%eth0]:7");
  EXPECT_EQ(parsed("fd00::1:80").host, "fd00::1:80");
}

TEST(Address, RejectsBadHostsAndPorts) {
  for (const auto* text : {"head:", "head:0", "head:65536", "head:-1", "head:http"}) {
    EXPECT_TRUE(fails_with(parse_address(text, 7), "bad port")) << text;
  }
  for (const auto* text : {"", ":80", "-oProxyCommand", "a b", "tcp://head:80", "a:1,b:2"}) {
    EXPECT_TRUE(fails_with(parse_address(text, 7), "is not an address")) << text;
  }
}

TEST(Address, RejectsNumbersThatTheResolverWouldMisread) {
  for (const auto* text : {"9990", "10.0.0.010", "10.1", "10.0.0.256:80"}) {
    EXPECT_TRUE(fails_with(parse_address(text, 7), "four numbers")) << text;
  }
}

TEST(Address, LetsNothingButAnInterfaceFollowIpv6) {
  using namespace std::string_view_literals;
  for (const auto text : {"[fe80::1%]"sv, "[fe80::1%a b]"sv, "[::1%$(x)\n]"sv, "[::1\0 x]"sv}) {
    EXPECT_TRUE(fails_with(parse_address(text, 7), "is not an address")) << text;
  }
}

TEST(Address, KnowsLoopback) {
  for (const auto* text : {"localhost", "LocalHost", "127.0.0.2", "::1"}) {
    EXPECT_TRUE(parsed(text).is_loopback()) << text;
  }
  for (const auto* text : {"head", "127.example", "0.0.0.0"}) EXPECT_FALSE(parsed(text).is_loopback()) << text;
}

TEST(Address, ExpandsRangesButNotIpv6Brackets) {
  EXPECT_EQ(expanded("10.0.0.[9-10]"), "10.0.0.9:7 10.0.0.10:7");
  EXPECT_EQ(expanded("127.0.0.1:[81-82]"), "127.0.0.1:81 127.0.0.1:82");
  EXPECT_EQ(expanded("n[1-2]:80,m"), "n1:80 n2:80 m:7");
  EXPECT_EQ(expanded("[fd00::1]:80"), "[fd00::1]:80");
  EXPECT_TRUE(fails_with(expand_addresses("n:[65535-65536]", 7), "bad port"));
}

}  // namespace
}  // namespace sc::checks
