#include "score/remote/route_probe.hpp"

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>

#include "libbase/os/interface_addresses.hpp"
#include "libbase/os/random.hpp"
#include "libbase/time/clock.hpp"
#include "libcomm/stream/socket_address.hpp"
#include "score/local/ports.hpp"

namespace sc {
namespace {

constexpr Duration kSearchLimit = 10s;
// Once a route works, the search waits this long for a better one.
constexpr Duration kHeadStart = 200ms;
constexpr std::size_t kMaxAddresses = 64;
constexpr int kCallersAtOnce = 256;

// Starts to connect, or returns no descriptor if that fails at once.
Fd dial(const Address& address) {
  if (!address.is_numeric()) return {};
  const auto found = look_up(address);
  if (!found) return {};
  const SocketAddress& peer = found->front();
  Fd call(socket(peer.get()->sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (connect(call.get(), peer.get(), peer.size()) != 0 && errno != EINPROGRESS) call.reset();
  return call;
}

struct Call {
  std::string host;
  Fd socket;  // It is closed once the call has failed.
  bool answered = false;
};

void listen_for(std::string_view token, Call& call) {
  if (!call.socket || call.answered) return;
  std::array<char, 64> said{};
  const ssize_t count = read(call.socket.get(), said.data(), said.size());
  if (count < 0 && errno == EAGAIN) return;
  call.answered = count > 0 && std::string_view(said.data(), static_cast<std::size_t>(count)) == token;
  if (!call.answered) call.socket.reset();
}

// Waits until the first call that has not failed is answered, or time is up. The best route comes first.
void await_answers(std::string_view token, std::vector<Call>& calls) {
  for (TimePoint deadline = boot_now() + kSearchLimit; boot_now() < deadline;) {
    const auto best =
        std::ranges::find_if(calls, [](const Call& call) { return static_cast<bool>(call.socket); });
    if (best == calls.end() || best->answered) return;
    std::vector<pollfd> waits;
    waits.reserve(calls.size());
    for (const Call& call : calls) waits.push_back({call.answered ? -1 : call.socket.get(), POLLIN, 0});
    poll(waits.data(), waits.size(), static_cast<int>(kHeadStart / 4ms));
    for (Call& call : calls) listen_for(token, call);
    if (std::ranges::any_of(calls, &Call::answered)) deadline = std::min(deadline, boot_now() + kHeadStart);
  }
}

}  // namespace

Result<RouteListener> RouteListener::open(std::uint16_t port) {
  auto bound = bind_everywhere(port);
  if (!bound) return fail(bound.error());
  if (listen(bound->get(), SOMAXCONN) != 0) return fail_errno("cannot listen on port {}", port);
  set_nonblocking(bound->get());
  RouteListener listener;
  listener.socket_ = std::move(*bound);
  listener.token_ = fmt::format("{:016x}", random_id());
  return listener;
}

Words RouteListener::directions() const {
  Words hosts;
  for (const auto& [device, addresses] : read_interface_addresses().value_or(InterfaceAddresses())) {
    for (const auto& address : addresses) hosts.emplace_back(split(address, '/').front());
  }
  std::erase_if(hosts, [](const std::string& host) { return Address{host}.is_loopback(); });
  std::ranges::stable_sort(hosts, {}, [](const std::string& host) {
    return std::pair(host.starts_with("169.254."), host.find(':') != std::string::npos);
  });
  hosts.resize(std::min(hosts.size(), kMaxAddresses));
  hosts.insert(hosts.begin(), {std::to_string(port_of(socket_)), token_});
  return hosts;
}

void RouteListener::answer_callers() const {
  for (int count = 0; count < kCallersAtOnce; ++count) {
    const Fd caller(accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
    if (!caller) return;
    send(caller.get(), token_.data(), token_.size(), MSG_NOSIGNAL);
  }
}

Result<Route> find_route(const Words& directions, const std::string& preferred) {
  const auto port = directions.size() < 2 ? std::nullopt : parse_number<std::uint16_t>(directions[0]);
  if (!port) return fail("the agent was given no directions");
  const Words offered(directions.begin() + 2, directions.end());
  Words hosts = offered;
  // `preferred` is tried only if it was offered. Behind a jump host, ssh's client address is the jump host's.
  std::ranges::stable_partition(hosts, [&](const std::string& host) { return host == preferred; });
  hosts.emplace_back("127.0.0.1");
  std::vector<Call> calls;
  for (const auto& host : hosts) calls.push_back({host, dial({host, *port})});
  await_answers(directions[1], calls);
  const auto best = std::ranges::find_if(calls, &Call::answered);
  if (best == calls.end()) {
    return fail(
        "cannot connect back to port {} of {}; the hosts must reach each other directly, so check routes "
        "and firewalls",
        *port, offered.empty() ? "a host that has no address" : join(offered, " or "));
  }
  sockaddr_in6 own{};
  socklen_t size = sizeof own;
  getsockname(best->socket.get(), reinterpret_cast<sockaddr*>(&own), &size);
  return Route{best->host, SocketAddress(reinterpret_cast<sockaddr&>(own)).host()};
}

bool is_listening(const Address& address, Duration limit) {
  const Fd call = dial(address);
  pollfd connected{call.get(), POLLOUT, 0};
  return call && poll(&connected, 1, static_cast<int>(limit / 1ms)) == 1 && (connected.revents & POLLERR) == 0;
}

}  // namespace sc
