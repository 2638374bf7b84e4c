// Accepts RDMA connections. It is bound to no device, so the kernel carries it across their coming and going.
#include "libcomm/rdma/rdma.hpp"
#include "libcomm/rdma/stream.hpp"

namespace sc {
namespace rdma {
namespace {

// Short, as each caller costs milliseconds on a real adapter: at the end of a long one, they would have given
// up.
constexpr int kBacklog = 128;
constexpr Duration kRetryPause = 5s;

Result<CmId> listen_as(EventLoop& loop, SocketAddress address) {
  auto id = CmId::make(loop);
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

// The kernel has no settings for the queues of a request that was withdrawn.
bool has_given_up(rdma_cm_id* caller) {
  // NOLINTNEXTLINE(bugprone-invalid-enum-default-initialization): the kernel reads only the state
  ibv_qp_attr settings{.qp_state = IBV_QPS_INIT};
  int mask = 0;
  return rdma_init_qp_attr(caller, &settings, &mask) != 0 && errno == EINVAL;
}

Result<std::unique_ptr<ByteStream>> accept(EventLoop& loop, CmEvent request) {
  // After a stall the backlog may be full of these, and queues for each would prolong it.
  if (has_given_up(request.caller.get())) return fail("it gave up waiting, as this daemon was busy or stopped");
  const auto peer = Greeting::parse(request.private_data);
  if (!peer) {
    reject(request.caller.get(), kVersionRefusal);
    return fail("it is not a Scorewatch program of this version");
  }
  auto id = CmId::adopt(loop, std::move(request.caller));
  if (!id) return fail(id.error());
  set_ack_timeout(id->get());
  auto queues = QueuePair::make(loop, id->get());
  if (!queues) {
    reject(id->get(), queues.error().code == ENOMEM ? kNoMemoryRefusal : "");
    return fail(queues.error());
  }
  const Greeting greeting((*queues)->pulse_key());
  rdma_conn_param parameters = greeting.parameters();
  if (rdma_accept(id->get(), &parameters) != 0) return fail_errno("cannot accept");
  return make_stream(loop, std::move(*id), std::move(*queues), *peer, Confirmed::kNotYet);
}

class RdmaListener : public Listener {
 public:
  RdmaListener(EventLoop& loop, std::uint16_t port) : loop_(loop), port_(port), pause_(loop) {}

  Result<> bind() {
    auto id = listen_as(loop_, SocketAddress::any(AF_INET6, port_));
    if (!id && id.error().code != EADDRINUSE && id.error().code != ENODEV) {
      id = listen_as(loop_, SocketAddress::any(AF_INET, port_));
    }
    if (!id) return fail(id.error());
    id_ = std::move(*id);
    port_ = be16toh(rdma_get_src_port(id_->get()));
    return {};
  }

  void start(StreamHandler on_stream) override {
    on_stream_ = std::move(on_stream);
    resume();
  }

  std::uint16_t port() const override { return port_; }

 private:
  void resume() {
    if (!id_ && !bind()) return pause_.after(kRetryPause, [this] { resume(); });
    id_->when_event([this](CmEvent event) {
      if (!event.caller) {
        id_.reset();
        return pause_.after(kRetryPause, [this] { resume(); });
      }
      resume();
      const std::string caller = SocketAddress(*rdma_get_peer_addr(event.caller.get())).host();
      on_stream_(accept(loop_, std::move(event)).map_error([&](const Error& error) {
        return Error{fmt::format("refused {} over RDMA: {}", caller, error.message), error.code};
      }));
    });
  }

  EventLoop& loop_;
  std::uint16_t port_;
  std::optional<CmId> id_;
  Timer pause_;
  StreamHandler on_stream_;
};

}  // namespace
}  // namespace rdma

Result<std::unique_ptr<Listener>> listen_rdma(EventLoop& loop, std::uint16_t port) {
  auto listener = std::make_unique<rdma::RdmaListener>(loop, port);
  if (const auto bound = listener->bind(); !bound) return fail(bound.error());
  return listener;
}

std::unique_ptr<Listener> listen_rdma_when_possible(EventLoop& loop, std::uint16_t port) {
  return std::make_unique<rdma::RdmaListener>(loop, port);
}

}  // namespace sc
