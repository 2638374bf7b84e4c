#include "score/output/input_window.hpp"

#include <gtest/gtest.h>

namespace sc {
namespace {

std::string next_message(InputWindow& window) {
  const auto input = window.take_unsent();
  return input ? fmt::format("{}@{}{}", input->data(), input->offset(), input->end() ? " end" : "") : "none";
}

TEST(InputWindow, SendsEachByteOnce) {
  InputWindow window;
  window.add("abc");
  EXPECT_EQ(next_message(window), "abc@0");
  EXPECT_EQ(window.on_taken(2), 2);
  EXPECT_FALSE(window.wants_more());
  EXPECT_EQ(window.on_taken(3), 1);
  EXPECT_TRUE(window.wants_more());
  window.add("d");
  EXPECT_EQ(next_message(window), "d@3");
  EXPECT_EQ(next_message(window), "none");
}

TEST(InputWindow, RepeatsWhatWasNotTakenAfterAReconnect) {
  InputWindow window;
  window.add("abc");
  window.end();
  EXPECT_EQ(next_message(window), "abc@0 end");
  window.on_taken(1);
  window.rewind();
  EXPECT_EQ(next_message(window), "bc@1 end");
}

TEST(InputWindow, ANewAttemptCarriesOnFromOffsetZero) {
  InputWindow window;
  window.add("abc");
  window.end();
  window.on_taken(2);
  window.begin_attempt(AttemptId{2});
  EXPECT_EQ(next_message(window), "c@0 end");
}

TEST(InputWindow, SurvivesAnOffsetThatCannotBeRight) {
  InputWindow window;
  window.add("abc");
  window.on_taken(99);
  window.on_taken(1);
  window.add("d");
  EXPECT_EQ(next_message(window), "d@3");
}

}  // namespace
}  // namespace sc
