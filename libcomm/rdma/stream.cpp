#include "libcomm/rdma/stream.hpp"

#include "libbase/text/units.hpp"
#include "libcomm/rdma/background.hpp"
#include "libcomm/stream/socket_address.hpp"

namespace sc::rdma {
namespace {

constexpr Duration kKeepalive = 10s;
// The device gives up sooner than this, unless the kernel ignored set_ack_timeout().
constexpr Duration kSilenceLimit = 15s;
constexpr Duration kLingerLimit = 5s;

struct Watches {
  std::unique_ptr<FdWatch> events;
  std::unique_ptr<FdWatch> completions;
};

// The state of a stream. Like a socket's, it outlives the stream while written bytes are still in flight.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(EventLoop& loop, std::shared_ptr<Endpoint> endpoint, Watches watches, const Greeting& peer,
             Confirmed confirmed)
      : loop_(loop),
        endpoint_(std::move(endpoint)),
        queues_(endpoint_->queues.get()),
        watches_(std::move(watches)),
        peer_key_(peer.pulse_key()),
        confirmed_(confirmed == Confirmed::kYes),
        timer_(loop) {
    watch_events();
    watch_completions();
    keep_alive();
  }

  Result<std::size_t> read_some(std::span<char> buffer) {
    if (inbox_.empty() && failure_) return fail(*failure_);
    std::size_t count = 0;
    while (count < buffer.size() && !inbox_.empty()) {
      const std::size_t copied = inbox_.front().copy(&buffer[count], buffer.size() - count, read_of_front_);
      count += copied;
      read_of_front_ += copied;
      if (read_of_front_ < inbox_.front().size()) break;
      inbox_.pop_front();
      read_of_front_ = 0;
      credits_.on_read();
    }
    return_credits();
    return count;
  }

  Result<std::size_t> write_some(std::string_view bytes) {
    if (failure_) return fail(*failure_);
    std::size_t count = 0;
    while (count < bytes.size() && can_send()) {
      const std::string_view data = bytes.substr(count, QueuePair::kMessageBytes);
      check(queues_->send(data, credits_.on_send_data()));
      count += data.size();
    }
    return count;
  }

  void when_readable(Callback callback) {
    on_readable_ = std::move(callback);
    wake();
  }

  void when_writable(Callback callback) {
    on_writable_ = std::move(callback);
    wake();
  }

  void read_pulse(PulseHandler done) {
    if (done) on_pulse_ = std::move(done);
    if (!failure_ && confirmed_ && !queues_->is_reading()) check(queues_->read_pulse(peer_key_));
  }

  std::size_t unacknowledged_bytes() const { return queues_ ? queues_->unacknowledged_bytes() : lost_bytes_; }
  Duration host_silence() const { return queues_ ? queues_->host_silence() : Duration(); }

  // Notes that the stream was destroyed. While this object lingers, only the timer's callback keeps it alive.
  void disown(bool linger) {
    owner_.renew();
    on_readable_ = on_writable_ = nullptr;
    on_pulse_ = nullptr;
    if (failure_ || !linger || unacknowledged_bytes() == 0) return end({});
    lingering_ = true;
    timer_.after(kLingerLimit, [self = shared_from_this()] { self->end({}); });
  }

 private:
  bool can_send() const {
    return !failure_ && confirmed_ && credits_.can_send_data() && queues_->has_send_buffer();
  }

  void watch_events() {
    watches_.events->when_readable([this] {
      watch_events();
      if (const auto event = endpoint_->id.take_event()) on_event(*event);
    });
  }

  void on_event(const CmEvent& event) {
    if (event.type == RDMA_CM_EVENT_ESTABLISHED || event.type == RDMA_CM_EVENT_ADDR_CHANGE) {
      if (event.type == RDMA_CM_EVENT_ESTABLISHED) confirm();
      return wake();
    }
    // A caller that gave up while we accepted it is treated as any other that hung up.
    const bool hung_up = event.type == RDMA_CM_EVENT_REJECTED;
    // Take what arrived before the close. Any failure in the queue is only a result of that close.
    (void)take(queues_->take_completions());
    end(hung_up ? CmEvent{RDMA_CM_EVENT_DISCONNECTED}.error() : event.error());
  }

  void watch_completions() {
    watches_.completions->when_readable([this] {
      watch_completions();
      poll();
    });
  }

  void poll() {
    check(take(queues_->take_completions()));
    if (lingering_ && unacknowledged_bytes() == 0) return end({});
    return_credits();
    wake();
  }

  Result<> take(Completions completions) {
    for (auto& [data, credits] : completions.received) {
      if (!credits_.on_received(!data.empty(), credits)) {
        return fail(Error{"the other end broke the rules of flow control", EPROTO});
      }
      if (!data.empty()) inbox_.push_back(std::move(data));
    }
    if (completions.pulse && on_pulse_) {
      loop_.post(owner_.guard(
          [done = std::exchange(on_pulse_, nullptr), pulse = *completions.pulse] { done(pulse); }));
    }
    if (completions.failure) return fail(*completions.failure);
    if (!completions.received.empty() && !confirmed_) {
      // Data proves the connection, although the caller's confirmation is late or lost.
      rdma_notify(endpoint_->id.get(), IBV_EVENT_COMM_EST);
      confirmed_ = true;
    }
    return {};
  }

  void confirm() {
    confirmed_ = true;
    if (on_pulse_) read_pulse(nullptr);
  }

  void return_credits() {
    if (failure_ || !credits_.should_send_empty() || queues_->is_sending_empty()) return;
    check(queues_->send({}, credits_.on_send_empty()));
  }

  // Checks the path with an RDMA read. That needs no credit and none of the peer's CPU, so a stopped peer
  // passes.
  void keep_alive() {
    timer_.after(kKeepalive, [this] {
      keep_alive();
      // This process may have been stopped itself, so first take any answer that is waiting.
      poll();
      if (host_silence() > kSilenceLimit) {
        return end(
            {fmt::format("its host acknowledged nothing for {}", format_duration(kSilenceLimit)), ETIMEDOUT});
      }
      read_pulse(nullptr);
    });
  }

  // Posts the callbacks that are due. Calling them here would let one destroy this object while it is in use.
  void wake() {
    if (on_readable_ && (failure_ || !inbox_.empty()))
      loop_.post(owner_.guard(std::exchange(on_readable_, nullptr)));
    if (on_writable_ && (failure_ || can_send()))
      loop_.post(owner_.guard(std::exchange(on_writable_, nullptr)));
  }

  void check(const Result<>& outcome) {
    if (!outcome) end(outcome.error());
  }

  // Ends the connection, and releases the device at once, since its removal would wait. The peer finds out when
  // the id is destroyed.
  void end(Error why) {
    if (failure_) return;
    failure_ = std::move(why);
    lost_bytes_ = queues_->unacknowledged_bytes();
    watches_ = {};
    queues_ = nullptr;
    dispose(loop_, std::move(endpoint_));
    timer_.cancel();
    wake();
  }

  EventLoop& loop_;
  std::shared_ptr<Endpoint> endpoint_;  // This and the next two are cleared by end().
  QueuePair* queues_;
  Watches watches_;
  std::uint32_t peer_key_;
  bool confirmed_;
  bool lingering_ = false;
  Credits credits_;
  std::deque<std::string> inbox_;
  std::size_t read_of_front_ = 0;
  std::size_t lost_bytes_ = 0;
  std::optional<Error> failure_;
  Callback on_readable_;
  Callback on_writable_;
  PulseHandler on_pulse_;
  Timer timer_;  // It times the keepalive, and later the lingering.
  Lifetime owner_;
};

class RdmaStream : public ByteStream {
 public:
  RdmaStream(std::shared_ptr<Connection> connection, std::string peer, std::string device)
      : connection_(std::move(connection)), peer_(std::move(peer)), device_(std::move(device)) {}
  ~RdmaStream() override { connection_->disown(linger_); }

  Result<std::size_t> read_some(std::span<char> buffer) override { return connection_->read_some(buffer); }
  Result<std::size_t> write_some(std::string_view bytes) override { return connection_->write_some(bytes); }
  void when_readable(Callback callback) override { connection_->when_readable(std::move(callback)); }
  void when_writable(Callback callback) override { connection_->when_writable(std::move(callback)); }
  void discard_unsent() override { linger_ = false; }

  std::size_t unacknowledged_bytes() const override { return connection_->unacknowledged_bytes(); }
  Duration host_silence() const override { return connection_->host_silence(); }
  bool read_pulse(PulseHandler done) override {
    connection_->read_pulse(std::move(done));
    return true;
  }

  std::string peer_address() const override { return peer_; }
  std::string_view transport() const override { return "rdma"; }
  std::string local_device() const override { return device_; }

 private:
  std::shared_ptr<Connection> connection_;
  std::string peer_;
  std::string device_;
  bool linger_ = true;
};

}  // namespace

Result<std::unique_ptr<ByteStream>> make_stream(EventLoop& loop, std::shared_ptr<Endpoint> endpoint,
                                                const Greeting& peer, Confirmed confirmed) {
  auto events = watch_copy(loop, endpoint->id.event_fd());
  auto completions = watch_copy(loop, endpoint->queues->completion_fd());
  if (!events || !completions) {
    dispose(loop, std::move(endpoint));
    return fail(events ? completions.error() : events.error());
  }
  std::string address = SocketAddress(*rdma_get_peer_addr(endpoint->id.get())).host();
  std::string device = ibv_get_device_name(endpoint->id.get()->verbs->device);
  auto connection = std::make_shared<Connection>(
      loop, std::move(endpoint), Watches{std::move(*events), std::move(*completions)}, peer, confirmed);
  return std::make_unique<RdmaStream>(std::move(connection), std::move(address), std::move(device));
}

}  // namespace sc::rdma
