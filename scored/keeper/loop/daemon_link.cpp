#include "scored/keeper/loop/daemon_link.hpp"

#include <fcntl.h>
#include <sys/socket.h>

#include "scored/core/start_round.hpp"

namespace sc {

DaemonLink::DaemonLink(Fd listener, Fd connection)
    : listener_(std::move(listener)), connection_(std::move(connection)), socket_(connection_.get()) {}

std::optional<pb::KeeperStart> DaemonLink::await_start() {
  const TimePoint deadline = boot_now() + 10min;
  while (inbox_.empty() && connected_ && boot_now() < deadline) {
    PollSet ready;
    ready.add(connection_.get(), POLLIN, [this] { receive(); });
    ready.wait(deadline);
  }
  if (inbox_.empty() || !inbox_.front().has_start()) return {};
  return inbox_.front().start();
}

void DaemonLink::watch(PollSet& ready) {
  if (connected_) {
    ready.add(connection_.get(), POLLIN, [this] { receive(); });
    if (socket_.has_unsent()) ready.add(connection_.get(), POLLOUT, [this] { socket_.flush(); });
  } else {
    // A new scored is accepted only after all that the last one sent has been read.
    ready.add(listener_.get(), POLLIN, [this] { accept_daemon(); });
  }
}

void DaemonLink::receive() {
  const auto received = socket_.receive([this](std::string_view bytes) {
    if (pb::ToKeeper message; parse_message(bytes, message)) inbox_.push_back(std::move(message));
  });
  if (received) return;
  connected_ = false;
  shutdown(connection_.get(), SHUT_RDWR);
}

void DaemonLink::accept_daemon() {
  const Fd accepted(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
  // The connection keeps its descriptor number, because a forked rank closes that number.
  if (!accepted || dup3(accepted.get(), connection_.get(), O_CLOEXEC) < 0) return;
  socket_ = MessageSocket(connection_.get());
  connected_ = true;
  published_.clear();
  are_last_records_due_ = last_records_.has_last_records();
  for (const auto& contribution : last_contributions_) send(contribution);
}

void DaemonLink::offer(pb::LastRecords records) {
  *last_records_.mutable_last_records() = std::move(records);
  are_last_records_due_ = true;
}

void DaemonLink::publish(const pb::KeeperStatus& status) {
  if (!connected_ || socket_.has_unsent()) return;
  if (are_last_records_due_) socket_.send(last_records_);
  are_last_records_due_ = false;
  // The control came from scored, so a change in that alone, such as a renewed lease, is not worth sending.
  pb::KeeperStatus own_part = status;
  own_part.clear_control();
  std::string bytes = own_part.SerializeAsString();
  if (bytes == published_) return;
  published_ = std::move(bytes);
  pb::FromKeeper message;
  *message.mutable_status() = status;
  socket_.send(message);
}

void DaemonLink::contribute(const pb::Exchange& exchange) {
  keep_recent(last_contributions_, exchange);
  if (connected_) send(exchange);
}

void DaemonLink::send(const pb::Exchange& exchange) {
  pb::FromKeeper message;
  *message.mutable_exchange() = exchange;
  socket_.send(message);
}

}  // namespace sc
