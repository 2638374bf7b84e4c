// The fixtures and matchers of the tests on real processes.
#pragma once

#include <csignal>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/cluster/harness/cluster.hpp"
#include "tests/cluster/harness/journal.hpp"
#include "tests/cluster/harness/sandbox.hpp"
#include "tests/cluster/harness/workspace.hpp"

namespace sc::test {

using testing::AllOf;
using testing::Contains;
using testing::ContainsRegex;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::IsSupersetOf;
using testing::Not;
using testing::SizeIs;
using testing::UnorderedElementsAre;

// The fixture of tests that use only loopback, and so need no root. It prints the logs if the test fails.
class LoopbackTest : public testing::Test {
 protected:
  void TearDown() override;

 private:
  Workspace workspace_;
};

// The fixture of tests that make a Cluster.
class ClusterTest : public LoopbackTest {
 protected:
  void SetUp() override;
};

// Returns `present`. If that is false, the test is marked as skipped, or as failed where CI=true, and the
// caller should return.
bool require(bool present, std::string_view what);

// Matches an Outcome by its exit code, and optionally by its standard error.
testing::Matcher<Outcome> exits(const testing::Matcher<int>& code);
testing::Matcher<Outcome> exits(const testing::Matcher<int>& code, const testing::Matcher<std::string>& err);
// Matches an Outcome that succeeded with this standard output.
testing::Matcher<Outcome> prints(const testing::Matcher<std::string>& out);
// Matches an Outcome that succeeded and printed these lines, in any order.
testing::Matcher<Outcome> prints_lines(const Words& expected);

// Returns whether a write to the pipe would block.
bool is_full(const Pipe& pipe);
// Returns what `seq 1 COUNT` prints.
std::string sequence(int count);
std::string noise(std::size_t bytes);

}  // namespace sc::test
