// Helpers that wait for a condition or check a call. They throw on failure, so that a test reads as a plain
// list of steps.
#pragma once

#include <functional>
#include <stdexcept>
#include <string_view>
#include <type_traits>

#include "libbase/result.hpp"
#include "libbase/time/time.hpp"

namespace sc::test {

// This is long enough for a busy machine. Only a failing test waits so long.
inline constexpr Duration kDeadline = 30s;

// Returns once `happened` is true. Throws at the deadline, naming `what`.
void await(std::string_view what, const std::function<bool()>& happened, Duration limit = kDeadline);

// Throws with errno's text if a system call returned an error.
int check_call(int returned, std::string_view what);

template <typename T>
T must(Result<T> result) {
  if (!result) throw std::runtime_error(result.error().message);
  if constexpr (!std::is_void_v<T>) return std::move(*result);
}

}  // namespace sc::test
