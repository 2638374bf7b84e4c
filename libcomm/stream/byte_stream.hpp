// What a transport provides: reliable, ordered bytes, with no call that blocks.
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
  // What was written is still delivered, unless discard_unsent() was called.
  virtual ~ByteStream() = default;

  // Both return 0 when they would block. Error::code is ECONNRESET if the peer's host closed the stream. A
  // read fails only after all that was received has been read.
  virtual Result<std::size_t> read_some(std::span<char> buffer) = 0;
  virtual Result<std::size_t> write_some(std::string_view bytes) = 0;
  // Each fires once, and also when the stream fails.
  virtual void when_readable(Callback callback) = 0;
  virtual void when_writable(Callback callback) = 0;
  // For a stream that is about to be given up, so that stale bytes do not arrive once its path heals.
  virtual void discard_unsent() = 0;

  // Written, but not yet acknowledged by the peer's host. That host answers even if its process is stopped.
  virtual std::size_t unacknowledged_bytes() const = 0;
  // For how long that host has acknowledged nothing. Zero unless it owes an acknowledgement, which it does not
  // for bytes that only wait for a slow reader.
  virtual Duration host_silence() const = 0;
  // Reads the peer's pulse (pulse.hpp) without its CPU, or returns false if the transport cannot. `done` may be
  // null, and is not called if the stream fails first or a later `done` replaces it.
  virtual bool read_pulse(PulseHandler done) = 0;

  virtual std::string peer_address() const = 0;
  virtual std::string_view transport() const = 0;
  // The network interface or verbs device at this end. Empty if unknown.
  virtual std::string local_device() const = 0;
};

using StreamHandler = std::function<void(Result<std::unique_ptr<ByteStream>>)>;

// One try at making a stream, with no deadline. Destroying it gives up.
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
