// A queue pair whose two ends can read a scratch buffer of each other's. It is connected by hand, with what
// `score` carries between the ends, so it listens for nobody and needs no IPoIB.
#pragma once

#include <array>
#include <optional>

#include "libbase/text/units.hpp"
#include "libcomm/proto/inspect.pb.h"
#include "libcomm/rdma/handles.hpp"

namespace sc {

class ReadConnection {
 public:
  // Together these keep 1 MiB in flight, which fills a link of 800 Gb/s with a round trip of 10 us.
  static constexpr std::size_t kLargestRead = 64 * kKiB;
  static constexpr unsigned kMaxReads = 16;

  static Result<std::unique_ptr<ReadConnection>> make(const pb::Step::Prepare& where);

  const pb::Endpoint& endpoint() const { return own_; }
  Result<> connect(const pb::Endpoint& peer);

  // Starts a read of the peer's buffer. The caller must keep at most kMaxReads in flight.
  Result<> start_read(std::size_t bytes);
  // Polls until some reads have ended, and returns how many.
  Result<unsigned> await_reads();

 private:
  static constexpr std::size_t kBufferBytes = kLargestRead * kMaxReads;
  // A buffer can be registered at address 0 only if it begins on a page, and ARM's pages can be this large.
  struct alignas(64 * kKiB) Buffer : std::array<char, kBufferBytes> {};

  Result<> open_port(const pb::Step::Prepare& where);
  Result<> make_queues();
  Result<> change(ibv_qp_attr attributes, int mask);

  pb::Endpoint own_;
  std::uint32_t peer_key_ = 0;
  std::uint8_t port_ = 0;
  std::optional<std::uint8_t> gid_index_;  // Only RoCE has one.
  std::size_t reads_ = 0;

  // These are in the order in which they are made, so that the queue pair is destroyed first.
  std::unique_ptr<Buffer> offered_ = std::make_unique<Buffer>();
  std::unique_ptr<Buffer> fetched_ = std::make_unique<Buffer>();
  rdma::Handle<ibv_context, ibv_close_device> device_;
  rdma::Handle<ibv_pd, ibv_dealloc_pd> domain_;
  rdma::Handle<ibv_mr, ibv_dereg_mr> offered_region_;
  rdma::Handle<ibv_mr, ibv_dereg_mr> fetched_region_;
  rdma::Handle<ibv_cq, ibv_destroy_cq> completions_;
  rdma::Handle<ibv_qp, ibv_destroy_qp> queue_pair_;
};

}  // namespace sc
