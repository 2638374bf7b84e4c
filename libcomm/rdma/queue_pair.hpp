// The verbs objects of one RDMA connection: its queues and its registered buffers. All receives are posted
// ahead.
#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "libcomm/rdma/credits.hpp"
#include "libcomm/rdma/handles.hpp"

namespace sc::rdma {

// The work that the device has finished since the last look.
struct Completions {
  struct Message {
    std::string data;
    std::uint32_t credits = 0;
  };

  std::vector<Message> received;
  std::optional<std::uint64_t> pulse;
  std::optional<Error> failure;  // It happened after everything else here.
};

class QueuePair {
 public:
  // This is a little under a page, which leaves room in the last page for the peer's pulse.
  static constexpr std::size_t kMessageBytes = 4032;

  // Makes the queues, which can block. `id` must know its device, and must outlive the result.
  static Result<std::unique_ptr<QueuePair>> make(rdma_cm_id* id);

  // Returns the key that lets the peer read this process's pulse, and nothing else.
  std::uint32_t pulse_key() const { return pulse_region_->rkey; }

  // Check these three first: data needs a buffer, and only one empty message and one read may be in flight.
  bool has_send_buffer() const { return unacknowledged_.size() < Credits::kWindow; }
  bool is_sending_empty() const { return sending_empty_; }
  bool is_reading() const { return reading_; }
  Result<> send(std::string_view data, std::uint32_t credits);
  Result<> read_pulse(std::uint32_t peer_key);

  // Returns a descriptor that is readable when there may be completions. The caller makes it non-blocking.
  int completion_fd() const { return channel_->fd; }
  Completions take_completions();

  std::size_t unacknowledged_bytes() const;
  Duration host_silence() const;

 private:
  struct Unmap {
    void operator()(char* memory) const;
  };

  Result<> make_queues(rdma_cm_id* id);
  Result<> register_memory();
  ibv_sge piece(std::size_t buffer, std::size_t bytes) const;
  Result<> post_receive(std::size_t buffer);
  Result<> post(ibv_send_wr request);
  Result<> complete(const ibv_wc& work, Completions& completions);
  bool is_waiting() const { return !unacknowledged_.empty() || sending_empty_ || reading_; }

  // These are in the order in which they are made, so the queue pair is destroyed first.
  std::unique_ptr<char, Unmap> memory_;
  Handle<ibv_pd, ibv_dealloc_pd> domain_;
  Handle<ibv_mr, ibv_dereg_mr> region_;
  Handle<ibv_mr, ibv_dereg_mr> pulse_region_;
  Handle<ibv_comp_channel, ibv_destroy_comp_channel> channel_;
  Handle<ibv_cq, ibv_destroy_cq> completions_;
  Handle<rdma_cm_id, rdma_destroy_qp> holder_;

  std::deque<std::size_t> unacknowledged_;  // The size of each message in flight, oldest first.
  std::size_t sent_ = 0;
  bool sending_empty_ = false;
  bool reading_ = false;
  TimePoint waiting_since_;
};

}  // namespace sc::rdma
