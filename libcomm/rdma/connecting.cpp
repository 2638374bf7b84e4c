// Opens an RDMA connection in steps: find the device, find the route, make the queues, connect. The loop only
// waits for each event, and the setup thread takes the event and acts on it.
#include "libcomm/loop/worker.hpp"
#include "libcomm/rdma/background.hpp"
#include "libcomm/rdma/rdma.hpp"
#include "libcomm/rdma/stream.hpp"

namespace sc {
namespace rdma {
namespace {

constexpr int kResolveLimitMs = 2000;

// Tells the loop what to do after a step. If neither field is set, it waits for the next event.
struct Progress {
  bool needs_route = false;
  std::optional<Greeting> peer;  // It is set once the connection is established.
};

Result<Progress> find_device(Endpoint& endpoint, SocketAddress peer) {
  auto id = CmId::make();
  if (!id) return fail(id.error());
  endpoint.id = std::move(*id);
  set_ack_timeout(endpoint.id.get());
  if (rdma_resolve_addr(endpoint.id.get(), nullptr, peer.get(), kResolveLimitMs) != 0) {
    return fail_errno("no RDMA device of this host reaches it");
  }
  return Progress{};
}

Result<Progress> find_route(Endpoint& endpoint) {
  if (rdma_resolve_route(endpoint.id.get(), kResolveLimitMs) != 0)
    return fail_errno("cannot find an RDMA route");
  return Progress{};
}

Result<Progress> connect(Endpoint& endpoint) {
  auto queues = QueuePair::make(endpoint.id.get());
  if (!queues) return fail(queues.error());
  endpoint.queues = std::move(*queues);
  const Greeting greeting(endpoint.queues->pulse_key());
  rdma_conn_param parameters = greeting.parameters();
  if (rdma_connect(endpoint.id.get(), &parameters) != 0) return fail_errno("cannot connect");
  return Progress{};
}

Result<Progress> act_on_event(Endpoint& endpoint) {
  const auto event = endpoint.id.take_event();
  if (!event) return Progress{};
  if (event->type == RDMA_CM_EVENT_ADDR_RESOLVED) return Progress{.needs_route = true};
  if (event->type == RDMA_CM_EVENT_ROUTE_RESOLVED) return connect(endpoint);
  if (event->type != RDMA_CM_EVENT_ESTABLISHED) return fail(event->error());
  const auto greeting = Greeting::parse(event->private_data);
  if (!greeting) return fail(Error{"the other end is not a Scorewatch program", EPROTO});
  return Progress{.peer = greeting};
}

class RdmaConnecting : public Connecting {
 public:
  RdmaConnecting(EventLoop& loop, const SocketAddress& peer, StreamHandler done)
      : loop_(loop), router_(loop), done_(std::move(done)) {
    take_step([peer](Endpoint& endpoint) { return find_device(endpoint, peer); });
  }

  ~RdmaConnecting() override {
    events_.reset();
    if (endpoint_) dispose(loop_, std::move(endpoint_));
  }

 private:
  using Step = std::function<Result<Progress>(Endpoint&)>;

  // Wraps a step so that it is skipped if we give up first. A step that has begun keeps the endpoint alive.
  auto as_job(Step step) const {
    return [weak = std::weak_ptr(endpoint_), step = std::move(step)] {
      const auto endpoint = weak.lock();
      return endpoint ? step(*endpoint) : Progress{};
    };
  }

  void take_step(Step step) {
    run_setup_job(loop_, as_job(std::move(step)),
                  lifetime_.guard([this](const Result<Progress>& progress) { go_on(progress); }));
  }

  void go_on(const Result<Progress>& progress) {
    if (!progress) return finish(fail(progress.error()));
    if (progress->peer) {
      events_.reset();
      return finish(make_stream(loop_, std::move(endpoint_), *progress->peer, Confirmed::kYes));
    }
    if (progress->needs_route) {
      // The library may wait for ibacm here, so this step has its own thread, and holds up no other connection.
      return router_.run(as_job(find_route), [this](const Result<Progress>& asked) { go_on(asked); });
    }
    if (!events_) {
      auto watch = watch_copy(loop_, endpoint_->id.event_fd());
      if (!watch) return finish(fail(watch.error()));
      events_ = std::move(*watch);
    }
    events_->when_readable([this] { take_step(act_on_event); });
  }

  void finish(Result<std::unique_ptr<ByteStream>> result) {
    const StreamHandler done = std::move(done_);
    done(std::move(result));
  }

  EventLoop& loop_;
  // The loop must not touch the endpoint during a step.
  std::shared_ptr<Endpoint> endpoint_ = std::make_shared<Endpoint>();
  std::unique_ptr<FdWatch> events_;
  Worker router_;
  StreamHandler done_;
  Lifetime lifetime_;
};

}  // namespace
}  // namespace rdma

Result<std::unique_ptr<Connecting>> connect_rdma(EventLoop& loop, const SocketAddress& peer,
                                                 StreamHandler done) {
  if (rdma::is_setup_overloaded())
    return fail(Error{"this host's RDMA driver does not answer; see the kernel's log", EBUSY});
  return std::make_unique<rdma::RdmaConnecting>(loop, peer, std::move(done));
}

}  // namespace sc
