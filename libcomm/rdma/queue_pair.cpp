#include "libcomm/rdma/queue_pair.hpp"

#include <endian.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <array>
#include <cstring>
#include <numeric>
#include <span>

#include "libbase/text/units.hpp"
#include "libbase/time/clock.hpp"
#include "libcomm/stream/pulse.hpp"

namespace sc::rdma {
namespace {

// The receive buffers come first, then the send buffers, then a short one for the peer's pulse. A work
// request's id is the number of its buffer.
constexpr std::size_t kFirstSendBuffer = Credits::kReceiveBuffers;
constexpr std::size_t kPulseBuffer = kFirstSendBuffer + Credits::kWindow;
constexpr std::size_t kNoBuffer = kPulseBuffer + 1;
constexpr std::size_t kMemoryBytes = kPulseBuffer * QueuePair::kMessageBytes + sizeof(std::uint64_t);

constexpr std::uint32_t kSendDepth = Credits::kWindow + 2;  // The 2 are for an empty message and a read.
constexpr int kCompletionDepth = kSendDepth + Credits::kReceiveBuffers;

// Explains a failure to lock memory, which a real adapter also does for its queues. A limit of 0 gives EPERM.
tl::unexpected<Error> fail_to_lock(std::string_view what) {
  const int code = errno;
  rlimit limit{};
  getrlimit(RLIMIT_MEMLOCK, &limit);
  if ((code != ENOMEM && code != EPERM) || limit.rlim_cur == RLIM_INFINITY) {
    return fail(Error{fmt::format("cannot {}: {}", what, errno_text(code)), EIO});
  }
  return fail(
      Error{fmt::format("cannot {}: RLIMIT_MEMLOCK is {}, and each RDMA connection locks about 100 KiB; "
                        "raise it with `ulimit -l`, or LimitMEMLOCK=infinity in the systemd unit",
                        what, format_size(limit.rlim_cur)),
            ENOMEM});
}

// Describes a failed request. The code is never ECONNRESET, since no status shows that the peer closed.
Error failure_of(ibv_wc_status status) {
  if (status == IBV_WC_RETRY_EXC_ERR) return {"its host stopped acknowledging", ETIMEDOUT};
  return {fmt::format("the RDMA connection broke ({})", ibv_wc_status_str(status)), EIO};
}

Result<> check_posted(int code) {
  if (code == 0) return {};
  return fail(Error{"the RDMA device took no more work: " + errno_text(code), EIO});
}

}  // namespace

void QueuePair::Unmap::operator()(char* memory) const { munmap(memory, kMemoryBytes); }

Result<std::unique_ptr<QueuePair>> QueuePair::make(rdma_cm_id* id) {
  auto made = std::make_unique<QueuePair>();
  // Each connection has its own protection domain, so that no peer can use another's keys.
  made->domain_.reset(ibv_alloc_pd(id->verbs));
  if (!made->domain_) return fail_errno("cannot use the RDMA device");
  auto ready = made->register_memory().and_then([&] { return made->make_queues(id); });
  for (std::size_t buffer = 0; ready && buffer < kFirstSendBuffer; ++buffer) ready = made->post_receive(buffer);
  if (!ready) return fail(ready.error());
  return made;
}

Result<> QueuePair::register_memory() {
  void* memory = mmap(nullptr, kMemoryBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) return fail_errno("cannot allocate RDMA buffers");
  memory_.reset(static_cast<char*>(memory));
  region_.reset(ibv_reg_mr(domain_.get(), memory, kMemoryBytes, IBV_ACCESS_LOCAL_WRITE));
  if (!region_) return fail_to_lock("register RDMA buffers");
  // The peer reads the pulse at address 0, and so learns nothing of this process's memory layout.
  const auto pulse = pulse_memory();
  pulse_region_.reset(ibv_reg_mr_iova(domain_.get(), pulse.data(), pulse.size(), 0, IBV_ACCESS_REMOTE_READ));
  if (!pulse_region_) return fail_to_lock("register RDMA buffers");
  return {};
}

Result<> QueuePair::make_queues(rdma_cm_id* id) {
  channel_.reset(ibv_create_comp_channel(id->verbs));
  if (!channel_) return fail_errno("cannot watch for RDMA completions");
  completions_.reset(ibv_create_cq(id->verbs, kCompletionDepth, nullptr, channel_.get(), 0));
  if (!completions_) return fail_to_lock("make an RDMA completion queue");
  ibv_qp_init_attr attributes{.send_cq = completions_.get(),
                              .recv_cq = completions_.get(),
                              .cap = {.max_send_wr = kSendDepth,
                                      .max_recv_wr = Credits::kReceiveBuffers,
                                      .max_send_sge = 1,
                                      .max_recv_sge = 1},
                              .qp_type = IBV_QPT_RC,
                              .sq_sig_all = 1};
  if (rdma_create_qp(id, domain_.get(), &attributes) != 0) return fail_to_lock("make an RDMA queue pair");
  holder_.reset(id);
  return check_posted(ibv_req_notify_cq(completions_.get(), 0));
}

ibv_sge QueuePair::piece(std::size_t buffer, std::size_t bytes) const {
  return {reinterpret_cast<std::uintptr_t>(memory_.get() + buffer * kMessageBytes),
          static_cast<std::uint32_t>(bytes), region_->lkey};
}

Result<> QueuePair::post_receive(std::size_t buffer) {
  ibv_sge room = piece(buffer, kMessageBytes);
  ibv_recv_wr request{.wr_id = buffer, .sg_list = &room, .num_sge = 1};
  ibv_recv_wr* refused = nullptr;
  return check_posted(ibv_post_recv(holder_->qp, &request, &refused));
}

Result<> QueuePair::post(ibv_send_wr request) {
  if (!is_waiting()) waiting_since_ = boot_now();
  ibv_send_wr* refused = nullptr;
  return check_posted(ibv_post_send(holder_->qp, &request, &refused));
}

Result<> QueuePair::send(std::string_view data, std::uint32_t credits) {
  ibv_send_wr request{.wr_id = kNoBuffer, .opcode = IBV_WR_SEND_WITH_IMM};
  request.imm_data = htobe32(credits);
  if (data.empty()) return post(request).map([this] { sending_empty_ = true; });
  // Sends complete in order, so their buffers are a ring.
  request.wr_id = kFirstSendBuffer + sent_ % Credits::kWindow;
  ++sent_;
  data.copy(memory_.get() + request.wr_id * kMessageBytes, kMessageBytes);
  ibv_sge filled = piece(request.wr_id, data.size());
  request.sg_list = &filled;
  request.num_sge = 1;
  return post(request).map([&] { unacknowledged_.push_back(data.size()); });
}

Result<> QueuePair::read_pulse(std::uint32_t peer_key) {
  ibv_sge room = piece(kPulseBuffer, sizeof(std::uint64_t));
  ibv_send_wr request{.wr_id = kPulseBuffer, .sg_list = &room, .num_sge = 1, .opcode = IBV_WR_RDMA_READ};
  request.wr.rdma.rkey = peer_key;
  return post(request).map([this] { reading_ = true; });
}

// The queue's event is armed before the queue is polled, so whatever this poll misses raises a new event.
Completions QueuePair::take_completions() {
  const Error broken{"the RDMA device has failed or was removed", ENODEV};
  ibv_cq* queue = nullptr;
  void* context = nullptr;
  const bool has_event = ibv_get_cq_event(channel_.get(), &queue, &context) == 0;
  bool works = has_event || errno == EAGAIN || errno == EINTR;
  if (has_event) {
    ibv_ack_cq_events(queue, 1);
    works = ibv_req_notify_cq(queue, 0) == 0;
  }
  std::array<ibv_wc, kCompletionDepth> finished{};
  const int count = ibv_poll_cq(completions_.get(), kCompletionDepth, finished.data());
  if (count < 0) return {.failure = broken};
  Completions completions;
  for (const ibv_wc& work : std::span(finished).first(static_cast<std::size_t>(count))) {
    const auto taken = complete(work, completions);
    if (!taken && !completions.failure) completions.failure = taken.error();
  }
  if (!works) completions.failure = broken;
  return completions;
}

Result<> QueuePair::complete(const ibv_wc& work, Completions& completions) {
  if (work.status != IBV_WC_SUCCESS) return fail(failure_of(work.status));
  const char* buffer = memory_.get() + std::min<std::size_t>(work.wr_id, kPulseBuffer) * kMessageBytes;
  if (work.wr_id < kFirstSendBuffer) {
    const bool has_credits = work.opcode == IBV_WC_RECV && (work.wc_flags & IBV_WC_WITH_IMM) != 0;
    if (!has_credits) return fail(Error{"the other end is not a Scorewatch program", EPROTO});
    // The data is copied, so that what has arrived outlives the device.
    completions.received.push_back({{buffer, work.byte_len}, be32toh(work.imm_data)});
    return post_receive(work.wr_id);
  }
  waiting_since_ = boot_now();
  if (work.wr_id == kPulseBuffer) {
    reading_ = false;
    std::uint64_t pulse = 0;
    std::memcpy(&pulse, buffer, sizeof pulse);
    completions.pulse = be64toh(pulse);
  } else if (work.wr_id == kNoBuffer) {
    sending_empty_ = false;
  } else {
    unacknowledged_.pop_front();
  }
  return {};
}

std::size_t QueuePair::unacknowledged_bytes() const {
  return std::accumulate(unacknowledged_.begin(), unacknowledged_.end(), std::size_t{0});
}

Duration QueuePair::host_silence() const { return is_waiting() ? boot_now() - waiting_since_ : Duration(); }

}  // namespace sc::rdma
