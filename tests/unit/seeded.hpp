// Tools for property tests. Every run makes the same random cases, each from a seed that a failure prints.
#pragma once

#include <cstdint>
#include <random>
#include <string>

#include <gtest/gtest.h>

namespace sc {

// A source of random choices. It avoids the standard distributions, whose numbers differ between libraries.
class Dice {
 public:
  explicit Dice(std::uint32_t seed) : engine_(seed) {}

  std::size_t up_to(std::size_t most) { return engine_() % (most + 1); }

  template <typename List>
  auto one_of(const List& list) {
    return list[up_to(list.size() - 1)];
  }

  std::string bytes(std::size_t count) {
    std::string made(count, '\0');
    for (char& byte : made) byte = static_cast<char>(up_to(255));
    return made;
  }

 private:
  std::mt19937 engine_;
};

// Runs `check` with the seeds from 1 to `count`, and stops at the first that fails.
inline void for_each_seed(std::uint32_t count, void (*check)(Dice&)) {
  for (std::uint32_t seed = 1; seed <= count && !testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    Dice dice(seed);
    EXPECT_NO_THROW(check(dice));
  }
}

}  // namespace sc
