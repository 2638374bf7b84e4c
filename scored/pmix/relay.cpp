#include "scored/pmix/relay.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <array>
#include <memory>
#include <semaphore>
#include <thread>

#include "libbase/os/fd.hpp"
#include "libbase/text/text.hpp"
#include "libbase/time/time.hpp"

namespace sc {
namespace {

// Each rank gets one connection, and these are for the programs that ranks start.
constexpr int kSpareConnections = 64;

using Slots = std::counting_semaphore<>;

// Joins a rank's socket to one of the library's. Destroying it makes room for another connection.
class Connection {
 public:
  Connection(Fd client, Fd server, std::shared_ptr<Slots> slots)
      : ends_{std::move(client), std::move(server)}, slots_(std::move(slots)) {}
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection() { slots_->release(); }

  void carry_from(std::size_t end) const {
    const int from = ends_.at(end).get();
    const int to = ends_.at(1 - end).get();
    const int on = 1;
    setsockopt(to, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    std::array<char, 16384> buffer{};
    while (true) {
      const ssize_t count = read(from, buffer.data(), buffer.size());
      if (count <= 0 || !write_all(to, {buffer.data(), static_cast<std::size_t>(count)})) break;
    }
    shutdown(to, SHUT_RDWR);
  }

 private:
  std::array<Fd, 2> ends_;
  std::shared_ptr<Slots> slots_;
};

[[noreturn]] void relay_connections(int listener, std::uint16_t port, int limit) {
  const sockaddr_in library{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {}};
  const auto slots = std::make_shared<Slots>(limit);
  while (true) {
    slots->acquire();
    // The outgoing socket is made first, so that no rank is accepted and dropped for lack of a descriptor.
    Fd server(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
    Fd client(server ? accept4(listener, nullptr, nullptr, SOCK_CLOEXEC) : -1);
    if (!client || connect(server.get(), reinterpret_cast<const sockaddr*>(&library), sizeof library) != 0) {
      slots->release();
      std::this_thread::sleep_for(100ms);
      continue;
    }
    const auto connection = std::make_shared<Connection>(std::move(client), std::move(server), slots);
    for (const std::size_t end : {0U, 1U})
      std::thread([connection, end] { connection->carry_from(end); }).detach();
  }
}

}  // namespace

Result<> start_relay(int listener, const pb::FromPmix::Ready& ready) {
  for (const std::string_view entry : ready.ranks(0).entries()) {
    if (!entry.starts_with("PMIX_SERVER_URI") || entry.find("tcp4://127.0.0.1:") == std::string_view::npos)
      continue;
    if (const auto port = parse_number<std::uint16_t>(entry.substr(entry.rfind(':') + 1))) {
      std::thread(relay_connections, listener, *port, ready.ranks_size() + kSpareConnections).detach();
      return {};
    }
  }
  return fail("the PMIx library does not listen on 127.0.0.1; give --mpi pmix");
}

}  // namespace sc
