// Carries authenticated, encrypted messages over one byte stream. Large messages do not hold up urgent ones, on
// this channel or on any other that shares its link; pacer.hpp explains how.
#pragma once

#include "libcomm/auth/tls.hpp"
#include "libcomm/channel/outbox.hpp"
#include "libcomm/proto/frame.hpp"
#include "libcomm/stream/byte_stream.hpp"

namespace sc {

inline constexpr std::uint32_t kProtocol = 2;
inline constexpr std::uint32_t kOldestProtocol = 2;

// Passing a limit closes the channel with an error. That is safe, as every sender repeats after a reconnect.
struct ChannelLimits {
  Duration handshake = 10s;
  Duration write_stall = 30s;  // How long bytes may wait while the peer takes none.
  std::size_t queue_bytes = 2 * kMaxFrameBytes;
};

// Returns whether trying again is pointless until someone changes a key, a config or a program.
inline bool is_mismatch(const Error& error) { return error.code == EKEYREJECTED || error.code == EPROTO; }

// Returns whether a message is small enough to be sent as an urgent one, if its order does not matter.
bool is_small(const Message& message);

class Channel {
 public:
  struct Handlers {
    Callback on_open;
    std::function<void(std::string_view)> on_message;
    // It is the last call, and comes even if the channel never opened.
    std::function<void(const Error&)> on_close;
  };

  // The calling side names the identity that it wants to reach. The accepting side leaves `wanted_identity`
  // empty.
  Channel(EventLoop& loop, std::unique_ptr<ByteStream> stream, const Credentials& credentials,
          std::string wanted_identity, ChannelLimits limits, Handlers handlers);

  // Queues a message without blocking, or drops it if the channel is not open. Messages arrive in order.
  void send(const Message& message);
  // Does the same for a message that is already serialized.
  void send(const MessageParts& message);
  // Sends a small message that must not wait, such as a heartbeat. It overtakes what send() has queued, and is
  // never overtaken itself.
  void send_urgent(const Message& message);
  // Sends an empty frame, which the peer's host acknowledges and the peer's process ignores.
  void send_probe();
  // Makes the peer's host owe an acknowledgement, so that ByteStream::host_silence() can notice a dead path.
  // Pings take hours to fill the buffers of a stopped peer.
  void ping_host();
  // Returns whether the peer's host has acknowledged everything that was given to the channel.
  bool send_stable() const;
  // Returns whether it has acknowledged all but the backlog, which waits for the peer's process to read on.
  bool is_acknowledged() const;
  // Returns how many bytes of the messages given to send() have yet to leave.
  std::size_t backlog() const { return outbox_.paced_bytes(); }
  // Returns when a piece of a large message last arrived at either end. Time a wait for an answer from then.
  TimePoint last_progress() const { return last_progress_; }
  void close(Error why);

  bool is_open() const { return state_ == State::kOpen; }
  const std::string& peer_identity() const { return peer_identity_; }
  const ByteStream& stream() const { return *stream_; }
  ByteStream& stream() { return *stream_; }

 private:
  enum class State : std::uint8_t { kHandshake, kHello, kOpen, kClosed };

  void read();
  Result<> decrypt(std::string_view ciphertext);
  void deliver_frames();
  Result<> accept_hello(std::string_view frame);
  Result<> take_frame(std::string_view frame, const Handlers& handlers);
  void enqueue_urgent(std::string frame);
  void on_enqueued(bool had_room, std::size_t size);
  bool is_backed_up() const;
  void await_progress();
  void write();
  void on_write_failure(const Error& error);
  Result<> encrypt_more();

  std::unique_ptr<ByteStream> stream_;
  std::string own_identity_;
  std::string peer_identity_;
  Side side_;
  ChannelLimits limits_;
  // The handlers are shared, so that one can destroy the channel while it runs.
  std::shared_ptr<const Handlers> handlers_;
  TlsSession tls_;
  FrameDecoder decoder_;
  std::string arriving_;  // The pieces of a large message that have arrived so far.
  std::uint32_t unconfirmed_pieces_ = 0;
  Outbox outbox_;
  TimePoint created_;
  TimePoint last_progress_;
  std::string ciphertext_;
  State state_ = State::kHandshake;
  std::size_t handshake_bytes_ = 0;
  bool awaiting_room_ = false;
  std::optional<Error> write_failure_;
  Timer deadline_;  // It times the handshake, and later a stalled write.
  Lifetime lifetime_;
};

}  // namespace sc
