// The interface that each transport implements: reliable, ordered bytes, with no call that blocks.
#pragma once

#include <memory>
#include <span>
#include <string>

#include "libbase/text/address.hpp"
#include "libcomm/loop/event_loop.hpp"

namespace sc {

using PulseHandler = std::function<void(std::uint64_t)>;

class ByteStream {
 public:
  // Closes the stream. What was written is still delivered, unless discard_unsent() was called.
  virtual ~ByteStream() = default;

  // Both return 0 when they would block. Error::code is ECONNRESET if the peer's host closed the stream. A
  // read fails only after all that was received has been read.
  virtual Result<std::size_t> read_some(std::span<char> buffer) = 0;
  virtual Result<std::size_t> write_some(std::string_view bytes) = 0;
  // Each fires once, and also when the stream fails.
  virtual void when_readable(Callback callback) = 0;
  virtual void when_writable(Callback callback) = 0;
  // Makes the close drop unsent bytes, so that stale ones do not arrive when a broken path heals.
  virtual void discard_unsent() = 0;

  // Returns how many written bytes the peer's host has not acknowledged. It does so even for a stopped process.
  virtual std::size_t unacknowledged_bytes() const = 0;
  // Returns for how long the peer's host has acknowledged nothing. It is zero unless that host owes an
  // acknowledgement, which it does not for bytes that only wait for a slow reader.
  virtual Duration host_silence() const = 0;
  // Reads the peer's pulse (pulse.hpp) without its CPU, or returns false if the transport cannot. `done` may be
  // null, and is not called if the stream fails first or a later `done` replaces it.
  virtual bool read_pulse(PulseHandler done) = 0;

  virtual std::string peer_address() const = 0;
  virtual std::string_view transport() const = 0;
  // Returns the network interface or verbs device at this end, or an empty string if it is unknown.
  virtual std::string local_device() const = 0;
};

using StreamHandler = std::function<void(Result<std::unique_ptr<ByteStream>>)>;

// One try at making a stream. It has no deadline, and destroying it cancels the try.
class Connecting {
 public:
  virtual ~Connecting() = default;
};

class Listener {
 public:
  virtual ~Listener() = default;
  // Calls `on_stream` for each new stream, and for each failure to accept one.
  virtual void start(StreamHandler on_stream) = 0;
  virtual std::uint16_t port() const = 0;
};

}  // namespace sc
