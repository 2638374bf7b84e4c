// When a port's error counters show a bad link. Counters go by their names in sysfs.
#pragma once

#include <cstdint>
#include <string_view>

namespace sc {

// Errors come by chance, and one fault on the wire can count several times. So a sound link may count this
// many beyond its allowed rate.
inline constexpr double kErrorBurst = 5;

// True for the counters of damaged symbols and packets, which a sound link raises now and then. The others
// count retrainings and outages, and each of those matters.
bool counts_bit_errors(std::string_view counter);

// InfiniBand and Ethernet both allow one bit in 10^12 to be wrong. A rate of 0 means that it is not known.
double allowed_bit_errors(double rate_gbps, double seconds);

// An RDMA port's counters are 4 to 16 bits wide and stop at their highest value, where they look quiet.
bool is_saturated(std::string_view counter, std::uint64_t count);

}  // namespace sc
