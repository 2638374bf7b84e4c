// Randomness from the kernel, for keys and ids. A core takes a seed instead.
#pragma once

#include <cstdint>
#include <string>

namespace sc {

std::string random_bytes(std::size_t count);
// Never zero, which means "none" on the wire.
std::uint64_t random_id();

}  // namespace sc
