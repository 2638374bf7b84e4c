// Assertions about texts and errors, which show both sides when they fail.
#pragma once

#include <string>
#include <string_view>

#include <gtest/gtest.h>

#include "libbase/result.hpp"

namespace sc::checks {

inline testing::AssertionResult says(std::string_view text, std::string_view part) {
  if (text.find(part) != std::string_view::npos) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "expected `" << part << "` in `" << text << "`";
}

template <typename T>
testing::AssertionResult fails_with(const Result<T>& result, std::string_view part) {
  if (result) return testing::AssertionFailure() << "succeeded, but expected the error `" << part << "`";
  return says(result.error().message, part);
}

// Returns the value, or throws the error's message, which fails the test.
template <typename T>
T must(Result<T> result) {
  if (!result) throw std::runtime_error(result.error().message);
  if constexpr (!std::is_void_v<T>) return std::move(*result);
}

}  // namespace sc::checks
