#include "scfabric/bench/read_connection.hpp"

#include <arpa/inet.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <span>

#include "libbase/os/random.hpp"
#include "libbase/time/clock.hpp"

namespace sc {
namespace {

constexpr std::uint32_t kSequenceMask = 0xffffff;
constexpr std::uint8_t kAckTimeout = 18;  // 4.096 us times 2 to this power is about a second.
constexpr std::uint8_t kRetries = 6;      // With 7, Soft-RoCE never gives up.
constexpr std::uint8_t kHopLimit = 64;
constexpr Duration kStallLimit = 15s;

tl::unexpected<Error> fail_to_lock() {
  if (errno != ENOMEM && errno != EPERM) return fail_errno("cannot set up an RDMA connection");
  return fail("cannot lock 2 MiB of memory; raise scored's limit with `ulimit -l` or LimitMEMLOCK");
}

ibv_context* open_device(const std::string& name) {
  int count = 0;
  const rdma::Handle<ibv_device*, ibv_free_device_list> list(ibv_get_device_list(&count));
  for (ibv_device* device : std::span(list.get(), list ? static_cast<std::size_t>(count) : 0)) {
    if (name == ibv_get_device_name(device)) return ibv_open_device(device);
  }
  errno = ENODEV;
  return nullptr;
}

// Finds the RoCE v2 GID of an address. Its index moves after a flap, so it is looked up each time.
Result<ibv_gid_entry> find_roce_gid(ibv_context* device, unsigned port, int table_size,
                                    const std::string& address) {
  const std::string as_ipv6 = address.find(':') == std::string::npos ? "::ffff:" + address : address;
  ibv_gid wanted{};
  if (inet_pton(AF_INET6, as_ipv6.c_str(), wanted.raw) != 1) return fail("`{}` is not an IP address", address);
  for (std::uint32_t index = 0; std::cmp_less(index, table_size); ++index) {
    ibv_gid_entry entry{};
    if (ibv_query_gid_ex(device, port, index, &entry, 0) == 0 && entry.gid_type == IBV_GID_TYPE_ROCE_V2 &&
        std::ranges::equal(entry.gid.raw, wanted.raw))
      return entry;
  }
  return fail("it has no RoCE v2 GID for {}", address);
}

}  // namespace

Result<std::unique_ptr<ReadConnection>> ReadConnection::make(const pb::Step::Prepare& where) {
  auto made = std::make_unique<ReadConnection>();
  const auto ready = made->open_port(where).and_then([&] { return made->make_queues(); });
  if (!ready) return fail(ready.error());
  return made;
}

// NOLINTBEGIN(bugprone-invalid-enum-default-initialization): verbs reads only the fields in the mask
Result<> ReadConnection::open_port(const pb::Step::Prepare& where) {
  port_ = static_cast<std::uint8_t>(where.port());
  device_.reset(open_device(where.device()));
  ibv_device_attr device{};
  ibv_port_attr port{};
  if (!device_ || ibv_query_device(device_.get(), &device) != 0 ||
      ibv_query_port(device_.get(), port_, &port) != 0)
    return fail_errno("cannot open {} through /dev/infiniband", where.device());
  if (port.state != IBV_PORT_ACTIVE) return fail("its port is not active");
  own_.set_lid(port.lid);
  own_.set_mtu(port.active_mtu);
  own_.set_reads_at_once(static_cast<std::uint32_t>(
      std::min({device.max_qp_rd_atom, device.max_qp_init_rd_atom, int{kMaxReads}})));
  if (port.link_layer != IBV_LINK_LAYER_ETHERNET) return {};
  return find_roce_gid(device_.get(), port_, port.gid_tbl_len, where.address())
      .map([&](const ibv_gid_entry& entry) {
        gid_index_ = static_cast<std::uint8_t>(entry.gid_index);
        own_.set_gid(entry.gid.raw, sizeof entry.gid.raw);
      });
}

Result<> ReadConnection::make_queues() {
  // The key works only through this domain's one queue pair, and so only for the peer.
  domain_.reset(ibv_alloc_pd(device_.get()));
  if (!domain_) return fail_errno("cannot use the RDMA device");
  // The peer knows the buffer as address 0, and so learns nothing about this process's memory layout.
  offered_region_.reset(
      ibv_reg_mr_iova(domain_.get(), offered_->data(), kBufferBytes, 0, IBV_ACCESS_REMOTE_READ));
  if (!offered_region_) return fail_to_lock();
  fetched_region_.reset(ibv_reg_mr(domain_.get(), fetched_->data(), kBufferBytes, IBV_ACCESS_LOCAL_WRITE));
  if (!fetched_region_) return fail_to_lock();
  completions_.reset(ibv_create_cq(device_.get(), kMaxReads, nullptr, nullptr, 0));
  if (!completions_) return fail_to_lock();
  ibv_qp_init_attr shape{
      .send_cq = completions_.get(),
      .recv_cq = completions_.get(),
      .cap = {.max_send_wr = kMaxReads, .max_recv_wr = 1, .max_send_sge = 1, .max_recv_sge = 1},
      .qp_type = IBV_QPT_RC,
      .sq_sig_all = 1};
  queue_pair_.reset(ibv_create_qp(domain_.get(), &shape));
  if (!queue_pair_) return fail_to_lock();
  own_.set_queue_pair(queue_pair_->qp_num);
  own_.set_first_sequence(random_id() & kSequenceMask);
  own_.set_memory_key(offered_region_->rkey);
  return change({.qp_state = IBV_QPS_INIT, .qp_access_flags = IBV_ACCESS_REMOTE_READ, .port_num = port_},
                IBV_QP_ACCESS_FLAGS | IBV_QP_PKEY_INDEX | IBV_QP_PORT);
}

Result<> ReadConnection::connect(const pb::Endpoint& peer) {
  peer_key_ = peer.memory_key();
  ibv_ah_attr route{.dlid = static_cast<std::uint16_t>(peer.lid()), .port_num = port_};
  if (gid_index_) {
    route.is_global = 1;
    route.grh = {.sgid_index = *gid_index_, .hop_limit = kHopLimit};
    std::memcpy(route.grh.dgid.raw, peer.gid().data(), std::min(peer.gid().size(), sizeof route.grh.dgid.raw));
  }
  const auto reads = static_cast<std::uint8_t>(std::min(own_.reads_at_once(), peer.reads_at_once()));
  const auto receiving = change({.qp_state = IBV_QPS_RTR,
                                 .path_mtu = static_cast<ibv_mtu>(std::min(own_.mtu(), peer.mtu())),
                                 .rq_psn = peer.first_sequence(),
                                 .dest_qp_num = peer.queue_pair(),
                                 .ah_attr = route,
                                 .max_dest_rd_atomic = reads},
                                IBV_QP_PATH_MTU | IBV_QP_RQ_PSN | IBV_QP_DEST_QPN | IBV_QP_AV |
                                    IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER);
  if (!receiving) return fail(receiving.error());
  return change({.qp_state = IBV_QPS_RTS,
                 .sq_psn = own_.first_sequence(),
                 .max_rd_atomic = reads,
                 .timeout = kAckTimeout,
                 .retry_cnt = kRetries},
                IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY);
}

// NOLINTEND(bugprone-invalid-enum-default-initialization)

Result<> ReadConnection::change(ibv_qp_attr attributes, int mask) {
  const int code = ibv_modify_qp(queue_pair_.get(), &attributes, mask | IBV_QP_STATE);
  if (code != 0) return fail("cannot connect to its peer: {}", errno_text(code));
  return {};
}

Result<> ReadConnection::start_read(std::size_t bytes) {
  const std::size_t offset = reads_++ % kMaxReads * kLargestRead;
  ibv_sge piece{.addr = reinterpret_cast<std::uintptr_t>(&fetched_->at(offset)),
                .length = static_cast<std::uint32_t>(bytes),
                .lkey = fetched_region_->lkey};
  ibv_send_wr request{.sg_list = &piece, .num_sge = 1, .opcode = IBV_WR_RDMA_READ};
  request.wr.rdma = {.remote_addr = offset, .rkey = peer_key_};
  ibv_send_wr* refused = nullptr;
  const int code = ibv_post_send(queue_pair_.get(), &request, &refused);
  if (code != 0) return fail("the RDMA device took no more work: {}", errno_text(code));
  return {};
}

// It spins, since waking from a sleep would take longer than the read.
Result<unsigned> ReadConnection::await_reads() {
  std::array<ibv_wc, kMaxReads> ended{};
  const TimePoint deadline = boot_now() + kStallLimit;
  int count = 0;
  while (count == 0) {
    count = ibv_poll_cq(completions_.get(), kMaxReads, ended.data());
    if (count == 0 && boot_now() > deadline)
      return fail("no read ended within {}", format_duration(kStallLimit));
  }
  if (count < 0) return fail("the RDMA device failed");
  for (const ibv_wc& read : std::span(ended).first(static_cast<std::size_t>(count))) {
    if (read.status != IBV_WC_SUCCESS) return fail("a read failed ({})", ibv_wc_status_str(read.status));
  }
  return static_cast<unsigned>(count);
}

}  // namespace sc
