// A byte stream on a queue pair.
#pragma once

#include "libcomm/rdma/endpoint.hpp"
#include "libcomm/rdma/greeting.hpp"
#include "libcomm/stream/byte_stream.hpp"

namespace sc::rdma {

// A listener's stream is handed over before the caller has confirmed it, so that the server's bounds on
// handshakes cover that wait too.
enum class Confirmed : std::uint8_t { kNotYet, kYes };

Result<std::unique_ptr<ByteStream>> make_stream(EventLoop& loop, std::shared_ptr<Endpoint> endpoint,
                                                const Greeting& peer, Confirmed confirmed);

}  // namespace sc::rdma
