// An id of the RDMA connection manager, with its events. An id is to RDMA what a socket is to TCP.
#pragma once

#include <optional>
#include <string>

#include "libcomm/rdma/handles.hpp"

namespace sc::rdma {

// A copy of an event. The original is acknowledged at once, because destroying an id would wait for that.
struct CmEvent {
  rdma_cm_event_type type = RDMA_CM_EVENT_CONNECT_ERROR;
  int status = 0;
  std::string private_data;
  IdHandle caller;  // It is set only for a request to connect.

  // Describes an event that ends a connection, or a try at one.
  Error error() const;
};

// A listener refuses a caller with one of these as the private data.
inline constexpr std::string_view kNoMemoryRefusal = "M";
inline constexpr std::string_view kVersionRefusal = "V";

class CmId {
 public:
  // Makes a new id. Like adopt(), it can block. An error says what this host lacks.
  static Result<CmId> make();
  // Gives a caller's id an event channel of its own, so that it can outlive the listener.
  static Result<CmId> adopt(IdHandle caller);

  rdma_cm_id* get() const { return id_.get(); }
  // Returns a descriptor that is readable when take_event() may have something.
  int event_fd() const { return channel_->fd; }
  // Returns the next event without waiting for one. Until a connection is established it can still block,
  // because the library first acts on the event, by opening the device or changing the queues' state.
  std::optional<CmEvent> take_event() const;

 private:
  Result<> open_channel();

  Handle<rdma_event_channel, rdma_destroy_event_channel> channel_;
  IdHandle id_;
};

}  // namespace sc::rdma
