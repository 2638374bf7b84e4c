#include "libcomm/tcp/tcp.hpp"

#include <linux/sockios.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <cstring>

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ip/v6_only.hpp>

#include "libbase/flight/flight_recorder.hpp"
#include "libcomm/tcp/host_silence.hpp"

namespace sc {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;

class TcpStream : public ByteStream {
 public:
  explicit TcpStream(tcp::socket socket) : socket_(std::move(socket)), fd_(socket_.native_handle()) {
    set_nonblocking(fd_);
    set_option(IPPROTO_TCP, TCP_NODELAY, 1);
    // Retransmit at a steady pace, so that a heartbeat gets through soon after a short cut.
    set_option(IPPROTO_TCP, TCP_THIN_LINEAR_TIMEOUTS, 1);
    // With keepalives, the kernel notices a host that has vanished, but tolerates a peer that is only stopped.
    set_option(SOL_SOCKET, SO_KEEPALIVE, 1);
    set_option(IPPROTO_TCP, TCP_KEEPIDLE, 5);
    set_option(IPPROTO_TCP, TCP_KEEPINTVL, 5);
    set_option(IPPROTO_TCP, TCP_USER_TIMEOUT, 30'000);
    error_code ignored;
    peer_ = SocketAddress(*socket_.remote_endpoint(ignored).data()).host();
  }

  Result<std::size_t> read_some(std::span<char> buffer) override {
    const ssize_t count = recv(fd_, buffer.data(), buffer.size(), 0);
    return count == 0 ? failure(ECONNRESET) : outcome(count);
  }

  Result<std::size_t> write_some(std::string_view bytes) override {
    return outcome(send(fd_, bytes.data(), bytes.size(), MSG_NOSIGNAL));
  }

  void when_readable(Callback callback) override { wait(tcp::socket::wait_read, std::move(callback)); }
  void when_writable(Callback callback) override { wait(tcp::socket::wait_write, std::move(callback)); }

  void discard_unsent() override {
    const linger at_once{.l_onoff = 1, .l_linger = 0};
    setsockopt(fd_, SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
  }

  std::size_t unacknowledged_bytes() const override {
    int bytes = 0;
    ioctl(fd_, SIOCOUTQ, &bytes);
    return static_cast<std::size_t>(bytes);
  }

  Duration host_silence() const override { return tcp_host_silence(fd_); }
  bool read_pulse(PulseHandler /*done*/) override { return false; }

  std::string peer_address() const override { return peer_; }
  std::string_view transport() const override { return "tcp"; }

  std::string local_device() const override {
    error_code ignored;
    return SocketAddress(*socket_.local_endpoint(ignored).data()).interface().value_or("");
  }

 private:
  static Result<std::size_t> failure(int code) {
    if (code == ECONNRESET || code == EPIPE)
      return fail(Error{"the other end closed the connection", ECONNRESET});
    return fail(Error{errno_text(code), code});
  }

  static Result<std::size_t> outcome(ssize_t count) {
    if (count >= 0) return static_cast<std::size_t>(count);
    return errno == EAGAIN || errno == EINTR ? 0 : failure(errno);
  }

  void set_option(int level, int name, int value) const { setsockopt(fd_, level, name, &value, sizeof value); }

  void wait(tcp::socket::wait_type type, Callback callback) {
    socket_.async_wait(type, lifetime_.guard([type, callback = std::move(callback)](error_code /*error*/) {
      const Handling handling(type == tcp::socket::wait_read ? "TCP read" : "TCP write");
      callback();
    }));
  }

  tcp::socket socket_;
  int fd_;
  std::string peer_;
  Lifetime lifetime_;
};

class TcpConnecting : public Connecting {
 public:
  TcpConnecting(EventLoop& loop, const SocketAddress& peer, StreamHandler done) : socket_(loop.context()) {
    tcp::endpoint endpoint;
    std::memcpy(endpoint.data(), peer.get(), peer.size());
    socket_.async_connect(endpoint, lifetime_.guard([this, done = std::move(done)](error_code error) {
      const Handling handling("TCP connect");
      if (error) return done(fail(Error{error.message(), error.value()}));
      done(std::make_unique<TcpStream>(std::move(socket_)));
    }));
  }

 private:
  tcp::socket socket_;
  Lifetime lifetime_;
};

class TcpListener : public Listener {
 public:
  explicit TcpListener(EventLoop& loop) : acceptor_(loop.context()), pause_(loop) {}

  error_code bind(const tcp::endpoint& endpoint) {
    error_code error;
    acceptor_.close(error);
    acceptor_.open(endpoint.protocol(), error);
    if (!error) acceptor_.set_option(tcp::acceptor::reuse_address(true), error);
    if (!error && endpoint.address().is_v6()) acceptor_.set_option(asio::ip::v6_only(false), error);
    if (!error) acceptor_.bind(endpoint, error);
    if (!error) acceptor_.listen(tcp::acceptor::max_listen_connections, error);
    return error;
  }

  void start(StreamHandler on_stream) override {
    on_stream_ = std::move(on_stream);
    accept();
  }

  std::uint16_t port() const override { return acceptor_.local_endpoint().port(); }

 private:
  void accept() {
    acceptor_.async_accept(lifetime_.guard([this](error_code error, tcp::socket socket) {
      const Handling handling("TCP accept");
      if (error) {
        // Pause, because with no descriptor free the connection stays pending, and the loop would spin.
        pause_.after(100ms, [this] { accept(); });
        return on_stream_(fail("cannot accept a connection: {}", error.message()));
      }
      accept();
      on_stream_(std::make_unique<TcpStream>(std::move(socket)));
    }));
  }

  tcp::acceptor acceptor_;
  Timer pause_;
  StreamHandler on_stream_;
  Lifetime lifetime_;
};

}  // namespace

std::unique_ptr<Connecting> connect_tcp(EventLoop& loop, const SocketAddress& peer, StreamHandler done) {
  return std::make_unique<TcpConnecting>(loop, peer, std::move(done));
}

Result<std::unique_ptr<Listener>> listen_tcp(EventLoop& loop, const Address& address) {
  auto listener = std::make_unique<TcpListener>(loop);
  error_code error;
  if (address.is_loopback()) {
    error = listener->bind(
        {asio::ip::make_address(address.is_numeric() ? address.host : "127.0.0.1"), address.port});
  } else {
    error = listener->bind({tcp::v6(), address.port});
    if (error && error != asio::error::address_in_use) error = listener->bind({tcp::v4(), address.port});
  }
  if (error == asio::error::address_in_use) {
    return fail(
        "cannot listen on {}: port {} is already in use; find its owner with `ss -ltnp`, or change the port",
        address.text(), address.port);
  }
  if (error) return fail("cannot listen on {}: {}", address.text(), error.message());
  return listener;
}

std::vector<Address> distinct_bindings(const std::vector<Address>& addresses) {
  std::vector<Address> widest_first = addresses;
  std::ranges::stable_partition(widest_first, [](const Address& one) { return !one.is_loopback(); });
  std::vector<Address> bindings;
  for (const auto& address : widest_first) {
    const auto covers = [&](const Address& bound) {
      return bound == address || (bound.port == address.port && !bound.is_loopback());
    };
    if (std::ranges::none_of(bindings, covers)) bindings.push_back(address);
  }
  return bindings;
}

}  // namespace sc
