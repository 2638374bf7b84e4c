// Implements ByteStream on an RDMA queue pair.
#pragma once

#include "libcomm/rdma/endpoint.hpp"
#include "libcomm/rdma/greeting.hpp"
#include "libcomm/stream/byte_stream.hpp"

namespace sc::rdma {

// Whether the caller has confirmed the connection. A listener hands its stream over before that, so that the
// server's limits on handshakes cover this wait too.
enum class Confirmed : std::uint8_t { kNotYet, kYes };

Result<std::unique_ptr<ByteStream>> make_stream(EventLoop& loop, std::shared_ptr<Endpoint> endpoint,
                                                const Greeting& peer, Confirmed confirmed);

}  // namespace sc::rdma
