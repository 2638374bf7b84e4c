// Rules for judging a link by its port's error counters, which go by their names in sysfs.
#pragma once

#include <cstdint>
#include <string_view>

namespace sc {

// Errors come by chance, and one fault on the wire can count several times. So a healthy link may count this
// many errors beyond its allowed rate.
inline constexpr double kErrorBurst = 5;

// Returns true for the counters of damaged symbols and packets, which even a healthy link raises now and then.
// The other counters count retrainings and outages, each of which matters.
bool counts_bit_errors(std::string_view counter);

// Returns how many errors InfiniBand and Ethernet allow, which is one bit in 10^12. A rate of 0 means unknown.
double allowed_bit_errors(double rate_gbps, double seconds);

// Returns whether a counter is stuck at its maximum, where it looks quiet. RDMA's are only 4 to 16 bits wide.
bool is_saturated(std::string_view counter, std::uint64_t count);

}  // namespace sc
