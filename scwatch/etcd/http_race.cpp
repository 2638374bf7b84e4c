#include "scwatch/etcd/http_race.hpp"

#include <list>
#include <map>
#include <set>

#include <boost/asio/connect.hpp>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ssl.hpp>
#include <boost/asio/ssl/impl/src.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>

#include "libbase/text/text.hpp"
#include "libbase/text/units.hpp"
#include "libbase/time/clock.hpp"

namespace sc {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::ip::tcp;
using boost::system::error_code;

constexpr std::size_t kMaxAnswerBytes = 64 * kMiB;
constexpr Duration kLongestPatience = 500ms;

// One connection to one member, which carries one request at a time.
class HttpConnection : public std::enable_shared_from_this<HttpConnection> {
 public:
  HttpConnection(asio::io_context& io, asio::ssl::context& tls, const EtcdAccess& access, std::size_t endpoint)
      : access_(access), endpoint_(endpoint), resolver_(io), stream_(io, tls) {}

  void send(std::string request) {
    request_ = std::move(request);
    parser_.emplace();
    parser_->body_limit(kMaxAnswerBytes);
    parser_->eager(true);
    is_reused_ = stream_.next_layer().is_open();
    if (is_reused_) return write();
    error_code is_a_name;
    const auto numeric = asio::ip::make_address(address().host, is_a_name);
    if (!is_a_name) return connect({{numeric, address().port}});
    resolver_.async_resolve(
        address().host, std::to_string(address().port),
        [self = shared_from_this()](error_code error, const tcp::resolver::results_type& found) {
          if (self->goes_on(error)) self->connect({found.begin(), found.end()});
        });
  }

  void close() {
    if (failure_.empty()) failure_ = "closed";
    error_code ignored;
    resolver_.cancel();
    stream_.next_layer().close(ignored);
  }

  std::size_t endpoint() const { return endpoint_; }
  const Address& address() const { return access_.endpoints[endpoint_]; }
  bool is_reused() const { return is_reused_; }
  bool is_receiving() const { return parser_->got_some() && boot_now() < received_at_ + kLongestPatience; }
  bool has_ended() const { return !failure_.empty() || parser_->is_done(); }
  // Is empty unless the connection itself has failed.
  const std::string& failure() const { return failure_; }
  http::response<http::string_body> take_answer() { return parser_->release(); }

 private:
  using Step = std::function<void(error_code, std::size_t)>;

  bool goes_on(error_code error) {
    if (error && failure_.empty()) failure_ = error.message();
    return failure_.empty();
  }

  void connect(const std::vector<tcp::endpoint>& found) {
    asio::async_connect(stream_.next_layer(), found,
                        [self = shared_from_this()](error_code error, const tcp::endpoint&) {
                          if (self->goes_on(error)) self->shake_hands();
                        });
  }

  void shake_hands() {
    error_code ignored;
    stream_.next_layer().set_option(tcp::no_delay(true), ignored);
    if (!access_.uses_tls) return write();
    if (access_.checks_host_names)
      stream_.set_verify_callback(asio::ssl::host_name_verification(address().host));
    stream_.async_handshake(asio::ssl::stream_base::client, [self = shared_from_this()](error_code error) {
      if (self->goes_on(error)) self->write();
    });
  }

  void write() {
    Step next = [self = shared_from_this()](error_code error, std::size_t /*count*/) {
      if (self->goes_on(error)) self->read();
    };
    if (access_.uses_tls) return asio::async_write(stream_, asio::buffer(request_), std::move(next));
    asio::async_write(stream_.next_layer(), asio::buffer(request_), std::move(next));
  }

  void read() {
    Step next = [self = shared_from_this()](error_code error, std::size_t count) {
      if (self->goes_on(error)) self->parse(count);
    };
    if (access_.uses_tls) return stream_.async_read_some(asio::buffer(piece_), std::move(next));
    stream_.next_layer().async_read_some(asio::buffer(piece_), std::move(next));
  }

  void parse(std::size_t count) {
    received_at_ = boot_now();
    unparsed_.append(piece_.data(), count);
    error_code error;
    unparsed_.erase(0, parser_->put(asio::buffer(unparsed_), error));
    if (error == http::error::need_more) error.clear();
    if (goes_on(error) && !parser_->is_done()) read();
  }

  const EtcdAccess& access_;
  std::size_t endpoint_;
  tcp::resolver resolver_;
  asio::ssl::stream<tcp::socket> stream_;
  std::string request_;
  std::array<char, 16 * kKiB> piece_{};
  std::string unparsed_;
  TimePoint received_at_;
  std::optional<http::response_parser<http::string_body>> parser_;
  std::string failure_;
  bool is_reused_ = false;
};

Result<> load_certificates(asio::ssl::context& tls, const EtcdAccess& access) try {
  tls.set_verify_mode(asio::ssl::verify_peer);
  if (access.authority.empty()) {
    tls.set_default_verify_paths();
  } else {
    tls.add_certificate_authority(asio::buffer(access.authority));
  }
  if (access.certificate.empty()) return {};
  tls.use_certificate_chain(asio::buffer(access.certificate));
  tls.use_private_key(asio::buffer(access.private_key), asio::ssl::context::pem);
  return {};
} catch (const boost::system::system_error& error) {
  return fail("the certificates for etcd are not usable PEM files: {}", error.code().message());
}

}  // namespace

class HttpRace::Racer {
 public:
  explicit Racer(EtcdAccess access) : access_(std::move(access)), usable_(load_certificates(tls_, access_)) {}

  Result<std::string> post(std::string_view path, std::string_view body, Duration patience, Duration limit) {
    if (!usable_) return fail(usable_.error());
    path_ = path;
    body_ = body;
    failed_.clear();
    trouble_.clear();
    Result<std::string> answer = race(patience, limit);
    for (const auto& connection : open_) connection->close();
    open_.clear();
    io_.poll();
    return answer;
  }

 private:
  Result<std::string> race(Duration patience, Duration limit) {
    const TimePoint began = boot_now();
    TimePoint again = began + patience;
    send_to(best_);
    for (TimePoint now = began; now < began + limit; now = boot_now()) {
      if (now >= again) {
        send_copies();
        // A store that is merely slow must not be buried in copies.
        again = now + std::max(patience, std::min((now - began) / 4, kLongestPatience));
      }
      io_.run_one_for(std::min(again, began + limit) - now);
      if (auto answer = collect()) return std::move(*answer);
      if (!open_.empty()) continue;
      if (failed_.size() == access_.endpoints.size()) return fail("{}", trouble_);
      send_to(next_endpoint());
    }
    return fail("etcd has not answered within {}{}{}", format_duration(limit), trouble_.empty() ? "" : "; ",
                trouble_);
  }

  std::size_t next_endpoint() {
    turn_ = (turn_ + 1) % access_.endpoints.size();
    return turn_;
  }

  void send_copies() {
    if (std::ranges::any_of(open_, &HttpConnection::is_receiving)) return;
    send_to(best_);
    if (access_.endpoints.size() == 1) return;
    const std::size_t other = next_endpoint();
    send_to(other == best_ ? next_endpoint() : other);
  }

  void send_to(std::size_t endpoint) {
    const auto kept = idle_.extract(endpoint);
    open_.push_back(kept ? kept.mapped() : std::make_shared<HttpConnection>(io_, tls_, access_, endpoint));
    open_.back()->send(
        fmt::format("POST {} HTTP/1.1\r\nHost: {}\r\nContent-Type: application/json\r\n"
                    "Content-Length: {}\r\n\r\n{}",
                    path_, access_.endpoints[endpoint].text(), body_.size(), body_));
  }

  // Takes out a connection that has ended, and returns its answer if that is a good one.
  std::optional<std::string> collect() {
    const auto ended = std::ranges::find_if(open_, &HttpConnection::has_ended);
    if (ended == open_.end()) return {};
    const std::shared_ptr<HttpConnection> connection = std::move(*ended);
    open_.erase(ended);
    const std::string where = connection->address().text();
    if (!connection->failure().empty()) {
      // A connection that was kept may have been closed long ago, which says nothing about the member.
      if (!connection->is_reused()) failed_.insert(connection->endpoint());
      if (trouble_.empty()) trouble_ = fmt::format("{}: {}", where, connection->failure());
      return {};
    }
    auto answer = connection->take_answer();
    if (answer.keep_alive()) idle_[connection->endpoint()] = connection;
    if (answer.result() == http::status::ok) {
      best_ = connection->endpoint();
      return std::move(answer.body());
    }
    failed_.insert(connection->endpoint());
    trouble_ = fmt::format("{} answers {}", where,
                           answer.result() == http::status::not_found && !answer.body().starts_with('{')
                               ? "404; it must be etcd 3.4 or later, with enable-grpc-gateway"
                               : printable(trim(answer.body()), 300));
    return {};
  }

  EtcdAccess access_;
  asio::io_context io_{1};
  asio::executor_work_guard<asio::io_context::executor_type> keep_running_{io_.get_executor()};
  asio::ssl::context tls_{asio::ssl::context::tls_client};
  Result<> usable_;
  std::map<std::size_t, std::shared_ptr<HttpConnection>> idle_;
  std::size_t best_ = 0;  // The endpoint that answered last.
  std::size_t turn_ = 0;

  // These describe the request that is under way.
  std::string_view path_;
  std::string_view body_;
  std::list<std::shared_ptr<HttpConnection>> open_;
  std::set<std::size_t> failed_;
  std::string trouble_;
};

HttpRace::HttpRace(EtcdAccess access) : racer_(std::make_unique<Racer>(std::move(access))) {}

HttpRace::~HttpRace() = default;

Result<std::string> HttpRace::post(std::string_view path, std::string_view body, Duration patience,
                                   Duration limit) {
  return racer_->post(path, body, patience, limit);
}

}  // namespace sc
