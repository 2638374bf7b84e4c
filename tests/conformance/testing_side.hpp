// The suite's fixture. It opens streams to the server, and hides the event loop so that tests read as plain
// steps.
#pragma once

#include <gtest/gtest.h>

#include "libcomm/channel/connector.hpp"

namespace sc::conformance {

using Stream = std::unique_ptr<ByteStream>;

class Conformance : public testing::Test {
 public:
  // main() sets these from the command line.
  inline static Transport transport = Transport::kTcp;
  inline static Address address;

 protected:
  static bool on_rdma() { return transport == Transport::kRdma; }

  // Runs the loop until `done`. Throws at a deadline that only a broken test reaches.
  void await(std::string_view what, const std::function<bool()>& done);

  Result<Stream> connect(std::uint16_t port = address.port);
  // serving_side.hpp lists the purposes and the commands.
  Stream open(std::string_view purpose, std::uint16_t port = address.port);
  std::string command(ByteStream& control, std::string_view line);
  std::uint16_t start_child(ByteStream& control);

  // Writes `bytes` while it reads `wanted` bytes. It tries again only when the stream reports that it is ready.
  std::string exchange(ByteStream& stream, std::string_view bytes, std::size_t wanted);
  bool echoes(ByteStream& stream, std::string_view bytes) {
    return exchange(stream, bytes, bytes.size()) == bytes;
  }
  // Writes until the stream takes no more and its host owes nothing. Returns what it took.
  std::string fill(ByteStream& stream);
  std::pair<std::string, Error> read_to_failure(ByteStream& stream);
  std::uint64_t pulse_of(ByteStream& stream);

  EventLoop loop_;
};

}  // namespace sc::conformance
