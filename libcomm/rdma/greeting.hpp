// What each end of an RDMA connection tells the other while they connect, and the settings that both use.
#pragma once

#include <endian.h>
#include <rdma/rdma_cma.h>

#include <array>
#include <cstring>
#include <optional>
#include <string_view>

namespace sc::rdma {

class Greeting {
 public:
  explicit Greeting(std::uint32_t pulse_key) : pulse_key_(htobe32(pulse_key)) {}

  // Parses a greeting. The fabric pads private data, so there may be more bytes than were sent.
  static std::optional<Greeting> parse(std::string_view private_data) {
    Greeting greeting(0);
    if (private_data.size() < sizeof greeting) return {};
    std::memcpy(&greeting, private_data.data(), sizeof greeting);
    if (greeting.version_ != kVersion) return {};
    return greeting;
  }

  std::uint32_t pulse_key() const { return be32toh(pulse_key_); }

  // Returns the connection's parameters, which point to this object. Seven retries would mean without end.
  rdma_conn_param parameters() const {
    return {.private_data = this,
            .private_data_len = sizeof *this,
            .responder_resources = 1,
            .initiator_depth = 1,
            .retry_count = 6,
            .rnr_retry_count = 6};
  }

 private:
  // The version must change whenever the window or the size of a message does.
  static constexpr std::array kVersion{'S', 'C', 'W', '1'};

  std::array<char, 4> version_ = kVersion;
  std::uint32_t pulse_key_;
};

// Makes a packet be sent again after 4.096 us * 2^17, about half a second, so that a dead path fails in about
// four seconds. If the kernel lacks the option, the stream's keepalive notices later.
inline void set_ack_timeout(rdma_cm_id* id) {
  std::uint8_t exponent = 17;
  rdma_set_option(id, RDMA_OPTION_ID, RDMA_OPTION_ID_ACK_TIMEOUT, &exponent, sizeof exponent);
}

}  // namespace sc::rdma
