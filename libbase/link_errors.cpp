#include "libbase/link_errors.hpp"

#include <algorithm>
#include <array>

namespace sc {

bool counts_bit_errors(std::string_view counter) {
  constexpr std::array<std::string_view, 5> kCounters{"symbol_error", "port_rcv_errors", "rx_crc_errors",
                                                      "rx_frame_errors", "rx_icrc_encapsulated"};
  return std::ranges::count(kCounters, counter) > 0;
}

double allowed_bit_errors(double rate_gbps, double seconds) {
  constexpr double kBitErrorRate = 1e-12;
  constexpr double kAssumedGbps = 10;
  return (rate_gbps > 0 ? rate_gbps : kAssumedGbps) * 1e9 * seconds * kBitErrorRate;
}

bool is_saturated(std::string_view counter, std::uint64_t count) {
  // The maximums follow from the widths of the fields in InfiniBand's PortCounters attribute.
  if (counter == "symbol_error" || counter == "port_rcv_errors") return count == 0xffff;
  if (counter == "link_error_recovery" || counter == "link_downed") return count == 0xff;
  return (counter == "local_link_integrity_errors" || counter == "excessive_buffer_overrun_errors") &&
         count == 0xf;
}

}  // namespace sc
