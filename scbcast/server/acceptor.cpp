#include "scbcast/server/acceptor.hpp"

#include <netdb.h>
#include <sys/socket.h>

#include <memory>

namespace sc {
namespace {

// Accepts are bounded, so that a crowd of new clients does not hold up those that are being served.
constexpr int kAcceptsInTurn = 16;
constexpr timeval kAcceptPause = to_timeval(100ms);

// Picks an IPv4 address if there is one, as the cluster's own channels do.
const addrinfo* preferred(const addrinfo* first) {
  for (const addrinfo* entry = first; entry != nullptr; entry = entry->ai_next) {
    if (entry->ai_family == AF_INET) return entry;
  }
  return first;
}

}  // namespace

Result<Fd> listen_exactly(const Address& address, std::string_view setting) {
  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error =
          getaddrinfo(address.host.c_str(), std::to_string(address.port).c_str(), &hints, &found)) {
    return fail("cannot look up {}: {}; check {}", address.host, gai_strerror(error), setting);
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(found, freeaddrinfo);
  const addrinfo& local = *preferred(found);

  Fd listener(socket(local.ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  const int on = 1;
  if (listener && setsockopt(listener.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0 &&
      setsockopt(listener.get(), SOL_SOCKET, SO_KEEPALIVE, &on, sizeof on) == 0 &&
      bind(listener.get(), local.ai_addr, local.ai_addrlen) == 0 && listen(listener.get(), SOMAXCONN) == 0) {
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
