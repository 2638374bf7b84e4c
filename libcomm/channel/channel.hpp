// Authenticated, encrypted messages over one byte stream. However large they are, they do not hold up urgent
// ones, on this channel or on any other that shares its link: pacer.hpp says how.
#pragma once

#include "libcomm/auth/tls.hpp"
#include "libcomm/channel/outbox.hpp"
#include "libcomm/proto/frame.hpp"
#include "libcomm/stream/byte_stream.hpp"

namespace sc {

inline constexpr std::uint32_t kProtocol = 2;
inline constexpr std::uint32_t kOldestProtocol = 2;

// Passing a limit closes the channel with a report. Every protocol here repeats itself after a reconnect.
struct ChannelLimits {
  Duration handshake = 10s;
  Duration write_stall = 30s;  // with bytes waiting and none taken
  std::size_t queue_bytes = 2 * kMaxFrameBytes;
};

// Whether trying again is pointless until someone changes a key, a config or a program.
inline bool is_mismatch(const Error& error) { return error.code == EKEYREJECTED || error.code == EPROTO; }

// Whether a message that need not keep its place may as well go as an urgent one.
bool is_small(const Message& message);

class Channel {
 public:
  struct Handlers {
    Callback on_open;
    std::function<void(std::string_view)> on_message;
    std::function<void(const Error&)> on_close;  // the last call, whether or not it opened
  };

  // A caller names the identity that it means to reach; a callee leaves that empty.
  Channel(EventLoop& loop, std::unique_ptr<ByteStream> stream, const Credentials& credentials,
          std::string wanted_identity, ChannelLimits limits, Handlers handlers);

  // Never blocks. Dropped unless the channel is open. Messages arrive in the order that they were sent.
  void send(const Message& message);
  // The same, for a message that is already serialized.
  void send(const MessageParts& message);
  // For a small message that must not wait, such as a heartbeat. It overtakes what send() has queued, and is
  // itself never overtaken.
  void send_urgent(const Message& message);
  // An empty frame, which the peer's host acknowledges and the peer ignores.
  void send_probe();
  // Makes the peer's host owe an acknowledgement, for ByteStream::host_silence(). A stopped peer's buffers do
  // not fill with these, or only over hours.
  void ping_host();
  // Has the peer's host acknowledged everything?
  bool send_stable() const;
  // Has it acknowledged everything but what waits for the peer's process to read on?
  bool is_acknowledged() const;
  // The bytes of send() that have yet to leave.
  std::size_t backlog() const { return outbox_.paced_bytes(); }
  // When a piece of a large message last arrived, here or at the peer. A wait for an answer counts from then.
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
  // Shared, so that a handler survives destroying the channel.
  std::shared_ptr<const Handlers> handlers_;
  TlsSession tls_;
  FrameDecoder decoder_;
  std::string arriving_;  // the pieces of a message so far
  std::uint32_t unconfirmed_pieces_ = 0;
  Outbox outbox_;
  TimePoint created_;
  TimePoint last_progress_;
  std::string ciphertext_;
  State state_ = State::kHandshake;
  std::size_t handshake_bytes_ = 0;
  bool awaiting_room_ = false;
  std::optional<Error> write_failure_;
  Timer deadline_;  // of the handshake, then of a stalled write
  Lifetime lifetime_;
};

}  // namespace sc
