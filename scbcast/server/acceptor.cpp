#include "scbcast/server/acceptor.hpp"

#include <sys/socket.h>

#include "libcomm/stream/socket_address.hpp"

namespace sc {
namespace {

// Accepts are bounded, so that a crowd of new clients does not hold up those that are being served.
constexpr int kAcceptsInTurn = 16;
constexpr timeval kAcceptPause = to_timeval(100ms);

}  // namespace

Result<Fd> listen_exactly(const Address& address, std::string_view setting) {
  const auto found = look_up(address);
  if (!found) return fail("{}; check {}", found.error().message, setting);
  const SocketAddress& local = found->front();

  Fd listener(socket(local.get()->sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  const int on = 1;
  if (listener && setsockopt(listener.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0 &&
      setsockopt(listener.get(), SOL_SOCKET, SO_KEEPALIVE, &on, sizeof on) == 0 &&
      bind(listener.get(), local.get(), local.size()) == 0 && listen(listener.get(), SOMAXCONN) == 0) {
    return listener;
  }
  const int code = errno;
  if (code == EADDRINUSE) {
    return fail("cannot listen on {}: port {} is already in use; find its owner with `ss -ltnp`, or change {}",
                address.text(), address.port, setting);
  }
  return fail("cannot listen on {}: {}; check {}", address.text(), errno_text(code), setting);
}

Acceptor::Acceptor(event_base& base, Fd socket, Handler on_client)
    : socket_(std::move(socket)),
      on_client_(std::move(on_client)),
      pending_(make_event<&Acceptor::accept_some>(base, socket_.get(), EV_READ | EV_PERSIST, this)),
      pause_(make_event<&Acceptor::start>(base, -1, 0, this)) {}

bool Acceptor::start() { return pending_ && pause_ && event_add(pending_.get(), nullptr) == 0; }

void Acceptor::accept_some() {
  for (int count = 0; count < kAcceptsInTurn; ++count) {
    Fd client(accept4(socket_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
    if (client) {
      on_client_(std::move(client));
      continue;
    }
    if (errno == EAGAIN || errno == EINTR || errno == ECONNABORTED) return;
    on_client_(fail_errno("cannot accept a client"));
    // With no descriptor free, the connection stays pending, and without a pause the loop would spin.
    event_del(pending_.get());
    event_add(pause_.get(), &kAcceptPause);
    return;
  }
}

}  // namespace sc
