#include "tests/conformance/serving_side.hpp"

#include <sys/wait.h>

#include <array>
#include <csignal>
#include <list>

#include "libbase/os/process.hpp"
#include "libcomm/channel/channel.hpp"
#include "libcomm/channel/transport.hpp"
#include "libcomm/proto/hello.pb.h"
#include "libcomm/stream/pulse.hpp"
#include "tests/conformance/census.hpp"
#include "tests/unit/libbase/checks.hpp"

namespace sc::conformance {
namespace {

using checks::must;

constexpr std::string_view kServing = "serving on port ";
constexpr std::size_t kMaxLineBytes = 100;

struct Host {
  Transport transport;
  std::string name;
  EventLoop loop;
  Credentials credentials = credentials_of(kWatcherIdentity);
  std::string trouble;
};

// Serves one accepted stream.
class Service {
 public:
  Service(Host& host, std::unique_ptr<ByteStream> stream) : host_(host), stream_(std::move(stream)) {}

  // Starts serving. `on_end` must destroy the service.
  void start(Callback on_end) {
    on_end_ = std::move(on_end);
    advance();
  }

 private:
  enum class Mode : std::uint8_t { kUnknown, kEcho, kSendAndClose, kControl };

  // Reads only while there is nothing to write, so a caller that stops reading stops this side too.
  void advance() {
    if (!unsent_.empty()) return write();
    if (mode_ == Mode::kSendAndClose) return end();
    if (mode_ != Mode::kEcho) return read_line();
    std::array<char, 50'000> buffer{};
    const auto count = stream_->read_some(buffer);
    if (!count) return end();
    unsent_.assign(buffer.data(), *count);
    if (*count > 0) return write();
    stream_->when_readable([this] { advance(); });
  }

  void write() {
    const auto count = stream_->write_some(unsent_);
    if (!count) return end();
    unsent_.erase(0, *count);
    if (!unsent_.empty()) return stream_->when_writable([this] { advance(); });
    if (mode_ == Mode::kSendAndClose) return end();
    stream_->when_readable([this] { advance(); });
  }

  // Reads one byte at a time, because what follows the line may belong to a channel.
  void read_line() {
    for (char letter = 0; line_.size() < kMaxLineBytes; line_ += letter) {
      const auto count = stream_->read_some({&letter, 1});
      if (!count) break;
      if (*count == 0) return stream_->when_readable([this] { advance(); });
      if (letter == '\n') return obey(std::exchange(line_, {}));
    }
    end();
  }

  void obey(const std::string& line) {
    const auto words = split(line, ' ');
    const auto size = std::min(parse_number<std::size_t>(words.back()).value_or(0), 64 * kMiB);
    if (mode_ == Mode::kControl) {
      unsent_ = control(words.front(), size) + "\n";
    } else if (words.front() == "tls") {
      return open_channel();
    } else if (words.front() == "send") {
      mode_ = Mode::kSendAndClose;
      unsent_ = pattern(size);
    } else {
      mode_ = words.front() == "control" ? Mode::kControl : Mode::kEcho;
    }
    advance();
  }

  std::string control(std::string_view command, std::size_t size) {
    if (command == "census") return take_census(host_.transport);
    if (command == "trouble") return host_.trouble;
    if (command == "child") return std::to_string(child_.emplace(host_.transport, host_.name).port());
    if (command == "limit") limit_.emplace(size);
    if (command == "pulse") advance_pulse();
    if (command == "stop" && child_) child_->stop();
    if (command == "cont" && child_) child_->resume();
    if (command == "kill") child_.reset();
    return "done";
  }

  void open_channel() {
    const auto echo = [this](std::string_view bytes) {
      if (pb::Hello message; parse_message(bytes, message)) channel_->send(message);
    };
    channel_.emplace(host_.loop, std::move(stream_), host_.credentials, "", ChannelLimits{},
                     Channel::Handlers{[] {}, echo, [this](const Error& /*why*/) { end(); }});
  }

  void end() {
    const Callback on_end = std::move(on_end_);
    on_end();
  }

  Host& host_;
  std::unique_ptr<ByteStream> stream_;
  Callback on_end_;
  Mode mode_ = Mode::kUnknown;
  std::string line_;
  std::string unsent_;
  std::optional<Channel> channel_;
  std::optional<LockedMemoryLimit> limit_;
  std::optional<ChildServer> child_;
};

}  // namespace

void serve(Transport transport, const Address& address) {
  Host host{transport, address.host};
  std::list<Service> services;
  const auto listeners = must(listen_on(host.loop, {address}, transport));
  for (const auto& listener : listeners) {
    listener->start([&](Result<std::unique_ptr<ByteStream>> stream) {
      if (!stream) {
        host.trouble = stream.error().message;
        return;
      }
      const auto service = services.emplace(services.end(), host, std::move(*stream));
      service->start([&services, service] { services.erase(service); });
    });
  }
  must(write_all(STDOUT_FILENO, fmt::format("{}{}\n", kServing, listeners.front()->port())));
  while (true) host.loop.run();
}

ChildServer::ChildServer(Transport transport, const std::string& host) {
  Pipe pipe = must(make_pipe());
  pid_ = must(spawn({own_program(), "child", std::string(name_of(transport)), host},
                    {-1, pipe.write_end.get(), STDERR_FILENO}));
  pipe.write_end.reset();
  std::array<char, kMaxLineBytes> line{};
  if (read(pipe.read_end.get(), line.data(), line.size() - 1) <= 0)
    throw std::runtime_error("no child started");
  port_ = parse_number<std::uint16_t>(trim(std::string_view(line.data()).substr(kServing.size()))).value();
}

ChildServer::~ChildServer() {
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

void ChildServer::stop() const {
  kill(pid_, SIGSTOP);
  waitpid(pid_, nullptr, WUNTRACED);
}

void ChildServer::resume() const { kill(pid_, SIGCONT); }

std::string_view name_of(Transport transport) { return transport == Transport::kRdma ? "rdma" : "tcp"; }

std::string pattern(std::size_t size) {
  std::string bytes;
  while (bytes.size() < size) bytes.append(std::to_string(bytes.size())).append(500, '\xff').append(1, '\0');
  bytes.resize(size);
  return bytes;
}

Credentials credentials_of(std::string_view identity) {
  return must(Credentials::make(ClusterKey("the conformance suite's key"), identity));
}

}  // namespace sc::conformance
