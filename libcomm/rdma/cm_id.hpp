// An id of the RDMA connection manager, which is what a socket is to TCP, with its events.
#pragma once

#include <optional>
#include <string>

#include "libcomm/rdma/handles.hpp"

namespace sc::rdma {

// A copy, for the event itself is acknowledged at once: destroying an id would wait for that.
struct CmEvent {
  rdma_cm_event_type type = RDMA_CM_EVENT_CONNECT_ERROR;
  int status = 0;
  std::string private_data;
  IdHandle caller;  // of a connect request

  // For an event that ends a connection, or an attempt at one.
  Error error() const;
};

// The private data with which a listener turns a caller away.
inline constexpr std::string_view kNoMemoryRefusal = "M";
inline constexpr std::string_view kVersionRefusal = "V";

class CmId {
 public:
  // Both can block. The error says what this host lacks.
  static Result<CmId> make();
  // Gives a caller's id events of its own, so that it can outlive the listener.
  static Result<CmId> adopt(IdHandle caller);

  rdma_cm_id* get() const { return id_.get(); }
  // It is readable when take_event() may have something.
  int event_fd() const { return channel_->fd; }
  // Never waits for an event. But until a connection is established, the library acts on the event first, by
  // opening the device or changing the queues' state, and that can block.
  std::optional<CmEvent> take_event() const;

 private:
  Result<> open_channel();

  Handle<rdma_event_channel, rdma_destroy_event_channel> channel_;
  IdHandle id_;
};

}  // namespace sc::rdma
