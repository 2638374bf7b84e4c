#include "libcomm/channel/channel.hpp"

#include <array>

#include "libbase/flight/flight_recorder.hpp"
#include "libbase/time/clock.hpp"
#include "libcomm/auth/user_identity.hpp"
#include "libcomm/auth/viewer_identity.hpp"
#include "libcomm/channel/pieces.hpp"
#include "libcomm/proto/hello.pb.h"

namespace sc {
namespace {

// A peer may send this much before it has proved that it holds the key.
constexpr std::size_t kMaxHandshakeBytes = 8 * kKiB;
constexpr std::size_t kBatchBytes = 64 * kKiB;
// A busy channel gives the loop back after this many reads or writes.
constexpr int kBatchesPerTurn = 8;
// A backlog this small, like a socket's buffer, may wait for a stopped peer, such as a suspended `score`.
constexpr std::size_t kHarmlessBacklog = 128 * kKiB;

std::string why_refused(std::string_view caller) {
  if (const auto viewer = viewer_named_by(caller); viewer && wall_now() >= viewer->expiry)
    return "the dashboard's link ran out at " + format_rfc3339(viewer->expiry);
  const auto user = user_named_by(caller);
  if (!user || wall_now() < user->expiry) return {};
  return fmt::format("the ticket of {} ran out at {}, and it is {} here; check the hosts' clocks",
                     printable(user->name), format_rfc3339(user->expiry), format_rfc3339(wall_now()));
}

}  // namespace

bool is_small(const Message& message) { return message.ByteSizeLong() <= kKiB; }

Channel::Channel(EventLoop& loop, std::unique_ptr<ByteStream> stream, const Credentials& credentials,
                 std::string wanted_identity, ChannelLimits limits, Handlers handlers)
    : stream_(std::move(stream)),
      own_identity_(credentials.identity()),
      peer_identity_(std::move(wanted_identity)),
      side_(peer_identity_.empty() ? Side::kCallee : Side::kCaller),
      limits_(limits),
      handlers_(std::make_shared<Handlers>(std::move(handlers))),
      tls_(credentials, side_),
      outbox_(limits.queue_bytes),
      created_(boot_now()),
      deadline_(loop) {
  deadline_.after(limits_.handshake, [this] {
    close(
        {fmt::format("connected, but no handshake within {}", format_duration(limits_.handshake)), ETIMEDOUT});
  });
  if (const auto started = decrypt({}); !started) close(started.error());
  stream_->when_readable([this] { read(); });
}

void Channel::send(const Message& message) {
  if (is_open()) send(MessageParts{std::make_shared<const std::string>(message.SerializeAsString())});
}

void Channel::send(const MessageParts& message) {
  if (is_open()) on_enqueued(outbox_.push(message), size_of(message));
}

void Channel::send_urgent(const Message& message) {
  if (is_open()) enqueue_urgent(encode_frame(message));
}

void Channel::send_probe() {
  if (is_open()) enqueue_urgent(std::string(kFrameHeaderBytes, '\0'));
}

void Channel::ping_host() {
  if (!stream_->read_pulse(nullptr) && is_acknowledged()) send_probe();
}

bool Channel::send_stable() const { return backlog() == 0 && is_acknowledged(); }

bool Channel::is_acknowledged() const {
  return outbox_.size() == backlog() && ciphertext_.empty() && stream_->unacknowledged_bytes() == 0;
}

void Channel::close(Error why) {
  if (state_ == State::kClosed) return;
  state_ = State::kClosed;
  deadline_.after(0s, [handlers = handlers_, why = std::move(why)] { handlers->on_close(why); });
}

void Channel::read() {
  thread_local std::array<char, kBatchBytes> buffer;
  const auto alive = lifetime_.watch();
  for (int batch = 0; batch < kBatchesPerTurn && state_ != State::kClosed; ++batch) {
    const std::size_t wanted = state_ == State::kHandshake ? kMaxHandshakeBytes : buffer.size();
    const auto count = stream_->read_some({buffer.data(), wanted});
    if (!count) return close(write_failure_.value_or(count.error()));
    if (*count == 0) break;
    if (const auto decrypted = decrypt({buffer.data(), *count}); !decrypted) return close(decrypted.error());
    deliver_frames();
    if (alive.expired()) return;
    if (unconfirmed_pieces_ > 0 && is_open()) enqueue_urgent(make_receipt(unconfirmed_pieces_));
    unconfirmed_pieces_ = 0;
    if (*count < wanted) break;
  }
  if (state_ != State::kClosed) stream_->when_readable([this] { read(); });
}

Result<> Channel::decrypt(std::string_view ciphertext) {
  auto received = tls_.receive(ciphertext, decoder_.input(), ciphertext_);
  if (received && state_ == State::kHandshake) {
    handshake_bytes_ += ciphertext.size();
    if (tls_.established()) {
      state_ = State::kHello;
      pb::Hello hello;
      hello.set_protocol(kProtocol);
      hello.set_oldest_protocol(kOldestProtocol);
      hello.set_identity(own_identity_);
      hello.set_refusal(why_refused(tls_.caller_identity()));
      enqueue_urgent(encode_frame(hello));
    } else if (handshake_bytes_ >= kMaxHandshakeBytes) {
      return fail("the other end sent {} without proving the key", format_size(handshake_bytes_));
    }
  }
  // This is sent even after a failure, because its alert tells the peer why.
  if (!ciphertext_.empty()) write();
  return received;
}

void Channel::deliver_frames() {
  const auto alive = lifetime_.watch();
  const auto handlers = handlers_;
  while (!alive.expired() && state_ != State::kClosed) {
    const auto next = decoder_.next();
    if (!next) return close(next.error());
    const std::optional<std::string_view>& frame = *next;
    if (!frame) return;
    if (state_ == State::kHello) {
      if (const auto accepted = accept_hello(*frame); !accepted) return close(accepted.error());
      state_ = State::kOpen;
      deadline_.cancel();
      outbox_.pacer().on_round_trip(boot_now() - created_);
      handlers->on_open();
    } else if (!frame->empty()) {
      if (const auto taken = take_frame(*frame, *handlers); !taken) return close(taken.error());
    }
  }
}

// Acts on one frame. When it succeeds, a handler may have destroyed this channel.
Result<> Channel::take_frame(std::string_view frame, const Handlers& handlers) {
  const FrameKind kind = kind_of(frame);
  if (kind == FrameKind::kMessage) {
    handlers.on_message(frame);
    return {};
  }
  const std::string_view payload = frame.substr(1);
  last_progress_ = boot_now();
  if (kind == FrameKind::kReceipt) {
    if (!outbox_.pacer().on_receipt(read_u32(payload), last_progress_))
      return fail("the other end confirmed what was never sent");
    if (!write_failure_) deadline_.cancel();
    write();
    return {};
  }
  if (arriving_.size() + payload.size() > kMaxFrameBytes)
    return fail("a message is over the limit of {}", format_size(kMaxFrameBytes));
  arriving_.append(payload);
  ++unconfirmed_pieces_;
  if (kind == FrameKind::kLastPiece) {
    const std::string message = std::exchange(arriving_, {});
    handlers.on_message(message);
  }
  return {};
}

Result<> Channel::accept_hello(std::string_view frame) {
  pb::Hello hello;
  if (!parse_message(frame, hello)) return fail("the other end's greeting is damaged");
  if (hello.protocol() < kOldestProtocol || hello.oldest_protocol() > kProtocol) {
    return fail(Error{fmt::format("the other end speaks protocol {} and this one {}; upgrade the older",
                                  hello.protocol(), kProtocol),
                      EPROTO});
  }
  if (side_ == Side::kCallee) peer_identity_ = tls_.caller_identity();
  const std::string refusal = side_ == Side::kCallee ? why_refused(peer_identity_) : hello.refusal();
  if (!refusal.empty()) return fail(Error{refusal, EKEYREJECTED});
  if (hello.identity() != peer_identity_) {
    return fail(Error{fmt::format("expected {} there but found {}; check the addresses in the config",
                                  printable(peer_identity_), printable(hello.identity())),
                      EPROTO});
  }
  return {};
}

void Channel::enqueue_urgent(std::string frame) {
  const std::size_t size = frame.size();
  on_enqueued(outbox_.push_urgent(std::move(frame)), size);
}

void Channel::on_enqueued(bool had_room, std::size_t size) {
  if (!had_room) {
    return close({fmt::format("no room for a message of {} with {} still unsent", format_size(size),
                              format_size(outbox_.size())),
                  ENOBUFS});
  }
  note_peak(Gauge::kSendQueue, static_cast<std::int64_t>(outbox_.size()));
  write();
}

Result<> Channel::encrypt_more() {
  while (outbox_.size() > 0 && ciphertext_.size() < kBatchBytes) {
    const std::string_view record = outbox_.peek(kTlsRecordBytes, boot_now());
    if (record.empty()) break;
    if (auto sent = tls_.send(record, ciphertext_); !sent) return sent;
    outbox_.consume(record.size());
  }
  return {};
}

// Leaves a failed write for read() to report, after it has delivered what the peer sent first. The timer covers
// the failures that a read never sees.
void Channel::on_write_failure(const Error& error) {
  write_failure_ = error;
  deadline_.after(1s, [this, error] { close(error); });
}

bool Channel::is_backed_up() const { return backlog() > kHarmlessBacklog; }

void Channel::await_progress() {
  if (deadline_.pending()) return;
  deadline_.after(limits_.write_stall, [this] {
    close({fmt::format("the other end took nothing for {}, with {} unsent",
                       format_duration(limits_.write_stall), format_size(outbox_.size() + ciphertext_.size())),
           ETIMEDOUT});
  });
}

void Channel::write() {
  if (write_failure_ || state_ == State::kClosed) return;
  if (awaiting_room_) return await_progress();
  for (int batch = 0; batch < kBatchesPerTurn; ++batch) {
    if (const auto encrypted = encrypt_more(); !encrypted) return close(encrypted.error());
    if (ciphertext_.empty()) {
      if (ciphertext_.capacity() > kTlsRecordBytes) std::string().swap(ciphertext_);
      if (is_backed_up()) await_progress();
      return;
    }
    const auto count = stream_->write_some(ciphertext_);
    if (!count) return on_write_failure(count.error());
    if (*count == 0) break;
    ciphertext_.erase(0, *count);
    // The kernel accepts urgent messages even for a stopped peer, so only a receipt shows that a backlog moves.
    if (is_open() && !is_backed_up()) deadline_.cancel();
  }
  await_progress();
  awaiting_room_ = true;
  stream_->when_writable([this] {
    awaiting_room_ = false;
    write();
  });
}

}  // namespace sc
