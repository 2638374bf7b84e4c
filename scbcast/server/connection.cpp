#include "scbcast/server/connection.hpp"

#include <netinet/tcp.h>
#include <sys/socket.h>

#include <array>

#include "libbase/text/units.hpp"
#include "libbase/time/clock.hpp"

namespace sc {
namespace {

// By default the kernel would buffer megabytes for each client that does not read. It doubles this size.
constexpr int kSocketBuffer = 32 * kKiB;
constexpr std::size_t kMaxPieces = 64;

bool is_transient(int error) { return error == EAGAIN || error == EINTR; }

// Writes without blocking. Returns how many bytes the socket took, or nothing if it is broken.
std::optional<std::size_t> write_some(int socket, const Batch& batch) {
  std::array<iovec, kMaxPieces> pieces;  // NOLINT(*-member-init): filled as far as it is used
  msghdr message{.msg_iov = pieces.data(), .msg_iovlen = std::min(batch.size(), kMaxPieces)};
  for (std::size_t index = 0; index < message.msg_iovlen; ++index) {
    // NOLINTNEXTLINE(*-const-cast): sendmsg only reads it
    pieces[index] = {const_cast<char*>(batch[index].view.data()), batch[index].view.size()};
  }
  const ssize_t count = sendmsg(socket, &message, MSG_NOSIGNAL);
  if (count < 0 && !is_transient(errno)) return {};
  return count < 0 ? 0 : static_cast<std::size_t>(count);
}

Batch rest_after(const Batch& batch, std::size_t written) {
  Batch rest;
  for (const SharedBytes& piece : batch) {
    if (written < piece.view.size()) rest.push_back({piece.view.substr(written), piece.owner});
    written -= std::min(written, piece.view.size());
  }
  return rest;
}

}  // namespace

Connection::Connection(event_base& base, Fd socket, PeerId id, Owner& owner, WaitingBytes& waiting_bytes)
    : socket_(std::move(socket)),
      id_(id),
      owner_(owner),
      waiting_bytes_(waiting_bytes),
      readable_(make_event<&Connection::on_readable>(base, socket_.get(), EV_READ | EV_PERSIST, this)),
      writable_(make_event<&Connection::on_writable>(base, socket_.get(), EV_WRITE | EV_PERSIST, this)),
      last_progress_(boot_now()) {}

Connection::~Connection() {
  for (const SharedBytes& piece : waiting_) waiting_bytes_.release(piece);
}

bool Connection::start() {
  const int on = 1;
  setsockopt(socket_.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  setsockopt(socket_.get(), SOL_SOCKET, SO_SNDBUF, &kSocketBuffer, sizeof kSocketBuffer);
  return readable_ && writable_ && event_add(readable_.get(), nullptr) == 0;
}

std::size_t Connection::begin_send(const Batch& batch) const {
  // An error can be ignored here: a broken socket polls as writable, so on_writable() reports it.
  return write_some(socket_.get(), batch).value_or(0);
}

void Connection::finish_send(const Batch& batch, std::size_t written) {
  last_progress_ = boot_now();
  waiting_ = rest_after(batch, written);
  if (waiting_.empty()) return;
  busy_since_ = last_progress_;
  for (const SharedBytes& piece : waiting_) waiting_bytes_.hold(piece);
  event_add(writable_.get(), nullptr);
}

void Connection::end_output() const { shutdown(socket_.get(), SHUT_WR); }

void Connection::on_readable() {
  std::array<char, 32 * kKiB> buffer;  // NOLINT(*-member-init): filled as far as it is used
  const ssize_t count = read(socket_.get(), buffer.data(), buffer.size());
  if (count > 0) return owner_.on_input(id_, {buffer.data(), static_cast<std::size_t>(count)});
  if (count == 0) {
    event_del(readable_.get());
    return owner_.on_input_ended(id_);
  }
  if (!is_transient(errno)) owner_.on_broken(id_);
}

void Connection::on_writable() {
  const auto written = write_some(socket_.get(), waiting_);
  if (!written) return owner_.on_broken(id_);
  if (*written > 0) last_progress_ = boot_now();
  const Batch before = std::exchange(waiting_, rest_after(waiting_, *written));
  for (const SharedBytes& piece : waiting_) waiting_bytes_.hold(piece);
  for (const SharedBytes& piece : before) waiting_bytes_.release(piece);
  if (is_busy()) return;
  event_del(writable_.get());
  owner_.on_drained(id_);
}

}  // namespace sc
