// Randomness from the kernel, for keys and ids. A core takes a seed instead, so that its runs can be repeated.
#pragma once

#include <cstdint>
#include <string>

namespace sc {

std::string random_bytes(std::size_t count);
// Returns a random number other than 0, which means "none" in messages.
std::uint64_t random_id();

}  // namespace sc
