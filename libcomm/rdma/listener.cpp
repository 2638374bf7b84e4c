// Accepts RDMA connections. The listener is bound to no device, so it keeps working as devices come and go.
#include "libcomm/rdma/background.hpp"
#include "libcomm/rdma/rdma.hpp"
#include "libcomm/rdma/stream.hpp"

namespace sc {
namespace rdma {
namespace {

// The backlog is short. Each caller takes milliseconds on a real adapter, so in a long one the last would have
// given up before their turn.
constexpr int kBacklog = 128;
constexpr Duration kRetryPause = 5s;

Result<CmId> listen_as(SocketAddress address) {
  auto id = CmId::make();
  if (!id) return id;
  int only_this_family = 0;
  if (!address.is_v4()) {
    rdma_set_option(id->get(), RDMA_OPTION_ID, RDMA_OPTION_ID_AFONLY, &only_this_family,
                    sizeof only_this_family);
  }
  if (rdma_bind_addr(id->get(), address.get()) != 0 || rdma_listen(id->get(), kBacklog) != 0) {
    return errno == EADDRINUSE
               ? fail(Error{"the RDMA port is already in use; find its owner with `rdma resource show cm_id`",
                            EADDRINUSE})
               : fail_errno("cannot listen for RDMA connections");
  }
  return id;
}

void reject(rdma_cm_id* caller, std::string_view why) {
  rdma_reject(caller, why.data(), static_cast<std::uint8_t>(why.size()));
}

// Returns whether the caller has withdrawn its request, in which case the kernel has no settings for its
// queues.
bool has_given_up(rdma_cm_id* caller) {
  // NOLINTNEXTLINE(bugprone-invalid-enum-default-initialization): the kernel reads only the state
  ibv_qp_attr settings{.qp_state = IBV_QPS_INIT};
  int mask = 0;
  return rdma_init_qp_attr(caller, &settings, &mask) != 0 && errno == EINVAL;
}

struct Accepted {
  std::shared_ptr<Endpoint> endpoint;
  Greeting peer;
};

Result<Accepted> accept(CmEvent request) {
  // After a stall the backlog may be full of withdrawn requests, and making queues for each would prolong it.
  if (has_given_up(request.caller.get())) return fail("it gave up waiting, as this daemon was busy or stopped");
  const auto peer = Greeting::parse(request.private_data);
  if (!peer) {
    reject(request.caller.get(), kVersionRefusal);
    return fail("it is not a Scorewatch program of this version");
  }
  auto id = CmId::adopt(std::move(request.caller));
  if (!id) return fail(id.error());
  set_ack_timeout(id->get());
  auto queues = QueuePair::make(id->get());
  if (!queues) {
    reject(id->get(), queues.error().code == ENOMEM ? kNoMemoryRefusal : "");
    return fail(queues.error());
  }
  const Greeting greeting((*queues)->pulse_key());
  rdma_conn_param parameters = greeting.parameters();
  if (rdma_accept(id->get(), &parameters) != 0) return fail_errno("cannot accept");
  return Accepted{std::make_shared<Endpoint>(Endpoint{std::move(*id), std::move(*queues)}), *peer};
}

// The result of one event on the listening id.
struct Call {
  bool listener_failed = false;
  std::optional<Result<Accepted>> outcome;  // It is unset if nobody called.
};

Call answer(const CmId& listening) {
  auto event = listening.take_event();
  if (!event) return {};
  if (!event->caller) return {.listener_failed = true};
  const std::string caller = SocketAddress(*rdma_get_peer_addr(event->caller.get())).host();
  return {.outcome = accept(std::move(*event)).map_error([&](const Error& error) {
    return Error{fmt::format("refused {} over RDMA: {}", caller, error.message), error.code};
  })};
}

Result<CmId> listen_at(std::uint16_t port) {
  auto id = listen_as(SocketAddress::any(AF_INET6, port));
  if (id || id.error().code == EADDRINUSE || id.error().code == ENODEV) return id;
  return listen_as(SocketAddress::any(AF_INET, port));
}

// The setup thread answers one call at a time, and the others wait in the kernel's backlog.
class RdmaListener : public Listener {
 public:
  RdmaListener(EventLoop& loop, std::uint16_t port) : loop_(loop), port_(port), pause_(loop) {}

  Result<> use(Result<CmId> id) {
    if (!id) return fail(id.error());
    auto watch = watch_copy(loop_, id->event_fd());
    if (!watch) return fail(watch.error());
    id_ = std::make_shared<CmId>(std::move(*id));
    events_ = std::move(*watch);
    port_ = be16toh(rdma_get_src_port(id_->get()));
    return {};
  }

  void start(StreamHandler on_stream) override {
    on_stream_ = std::move(on_stream);
    if (id_) return await_call();
    bind();
  }

  std::uint16_t port() const override { return port_; }

 private:
  void bind() {
    // Most hosts have no RDMA, and should not start a thread to find that out.
    if (!may_have_rdma()) return bind_later();
    run_setup_job(
        loop_, [port = port_] { return listen_at(port); }, lifetime_.guard([this](Result<CmId> id) {
          if (!use(std::move(id))) return bind_later();
          await_call();
        }));
  }

  void bind_later() {
    pause_.after(kRetryPause, [this] { bind(); });
  }

  void await_call() {
    events_->when_readable([this] {
      run_setup_job(
          loop_, [id = id_] { return answer(*id); },
          lifetime_.guard([this](Call call) { hand_over(std::move(call)); }));
    });
  }

  void hand_over(Call call) {
    if (call.listener_failed) {
      events_.reset();
      dispose(loop_, std::move(id_));
      return bind_later();
    }
    await_call();
    if (!call.outcome) return;
    on_stream_(call.outcome->and_then([this](Accepted& accepted) {
      return make_stream(loop_, std::move(accepted.endpoint), accepted.peer, Confirmed::kNotYet);
    }));
  }

  EventLoop& loop_;
  std::uint16_t port_;
  std::shared_ptr<CmId> id_;
  std::unique_ptr<FdWatch> events_;
  Timer pause_;
  StreamHandler on_stream_;
  Lifetime lifetime_;
};

}  // namespace
}  // namespace rdma

Result<std::unique_ptr<Listener>> listen_rdma(EventLoop& loop, std::uint16_t port) {
  auto listener = std::make_unique<rdma::RdmaListener>(loop, port);
  if (const auto bound = listener->use(rdma::listen_at(port)); !bound) return fail(bound.error());
  return listener;
}

std::unique_ptr<Listener> listen_rdma_when_possible(EventLoop& loop, std::uint16_t port) {
  return std::make_unique<rdma::RdmaListener>(loop, port);
}

}  // namespace sc
