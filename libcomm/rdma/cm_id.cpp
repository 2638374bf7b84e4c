#include "libcomm/rdma/cm_id.hpp"

#include <fcntl.h>

#include "libcomm/rdma/rdma.hpp"
#include "libcomm/rdma/removed_devices.hpp"

namespace sc {
namespace {

constexpr const char* kManagerFile = "/dev/infiniband/rdma_cm";

}  // namespace

bool may_have_rdma() { return access(kManagerFile, F_OK) == 0; }

namespace rdma {
namespace {

Error refusal(std::string_view private_data) {
  if (private_data.starts_with(kNoMemoryRefusal)) {
    return {"the other end can lock no more memory; raise its RLIMIT_MEMLOCK, as its log says", ENOMEM};
  }
  if (private_data.starts_with(kVersionRefusal)) {
    return {"the other end speaks another version of the RDMA transport; upgrade the older", EPROTO};
  }
  return {errno_text(ECONNREFUSED), ECONNREFUSED};
}

}  // namespace

Error CmEvent::error() const {
  const int code = status < 0 ? -status : EIO;
  switch (type) {
    case RDMA_CM_EVENT_DISCONNECTED: return {"the other end closed the connection", ECONNRESET};
    case RDMA_CM_EVENT_REJECTED: return refusal(private_data);
    case RDMA_CM_EVENT_DEVICE_REMOVAL: return {"the RDMA device was removed", ENODEV};
    case RDMA_CM_EVENT_UNREACHABLE: return {"its host does not answer", EHOSTUNREACH};
    case RDMA_CM_EVENT_ADDR_ERROR:
    case RDMA_CM_EVENT_ROUTE_ERROR:
      return {fmt::format("no RDMA device of this host reaches it ({})", errno_text(code)), EHOSTUNREACH};
    default: return {fmt::format("the connection failed ({}, status {})", rdma_event_str(type), status), EIO};
  }
}

Result<> CmId::open_channel() {
  if (!may_have_rdma()) {
    return fail(Error{fmt::format("this host has no {}; load the adapter's driver and rdma_ucm, or give the "
                                  "container /dev/infiniband",
                                  kManagerFile),
                      ENODEV});
  }
  // This must precede any registration of memory. Kernels since 5.12 do not need it, so a failure is ignored.
  [[maybe_unused]] static const int fork_safety = ibv_fork_init();
  channel_.reset(rdma_create_event_channel());
  if (!channel_ && errno == ENODEV) {
    return fail(Error{"this host has no RDMA device; see `rdma link`, and install ibverbs-providers", ENODEV});
  }
  if (!channel_) return fail_errno("cannot open {}", kManagerFile);
  release_devices_on_removal();
  if (fcntl(channel_->fd, F_SETFL, O_NONBLOCK) != 0) return fail_errno("cannot watch for RDMA events");
  return {};
}

Result<CmId> CmId::make() {
  CmId made;
  if (const auto opened = made.open_channel(); !opened) return fail(opened.error());
  rdma_cm_id* id = nullptr;
  if (rdma_create_id(made.channel_.get(), &id, nullptr, RDMA_PS_TCP) != 0) {
    return fail_errno("cannot make an RDMA endpoint");
  }
  made.id_.reset(id);
  return made;
}

Result<CmId> CmId::adopt(IdHandle caller) {
  CmId made;
  if (const auto opened = made.open_channel(); !opened) return fail(opened.error());
  made.id_ = std::move(caller);
  if (rdma_migrate_id(made.get(), made.channel_.get()) != 0) return fail_errno("cannot take the RDMA call");
  return made;
}

std::optional<CmEvent> CmId::take_event() const {
  rdma_cm_event* raw = nullptr;
  if (rdma_get_cm_event(channel_.get(), &raw) != 0) {
    if (errno == EAGAIN || errno == EINTR) return {};
    return CmEvent{.status = -errno};
  }
  CmEvent event{raw->event, raw->status};
  if (const auto& sent = raw->param.conn; sent.private_data != nullptr) {
    event.private_data.assign(static_cast<const char*>(sent.private_data), sent.private_data_len);
  }
  if (raw->event == RDMA_CM_EVENT_CONNECT_REQUEST) event.caller.reset(raw->id);
  rdma_ack_cm_event(raw);
  return event;
}

}  // namespace rdma
}  // namespace sc
