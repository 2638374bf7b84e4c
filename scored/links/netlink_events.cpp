#include "scored/links/netlink_events.hpp"

#include <libmnl/libmnl.h>
#include <linux/rtnetlink.h>

#include <array>

#include "libbase/log/log.hpp"

namespace sc {
namespace {

constexpr int kReadsPerTurn = 64;

}  // namespace

Result<> NetlinkEvents::start() {
  mnl_socket* opened = mnl_socket_open2(NETLINK_ROUTE, SOCK_NONBLOCK | SOCK_CLOEXEC);
  if (opened == nullptr) return fail_errno("cannot open a netlink socket");
  socket_.reset(opened, mnl_socket_close);
  if (mnl_socket_bind(opened, RTMGRP_LINK | RTMGRP_IPV4_IFADDR | RTMGRP_IPV6_IFADDR, MNL_SOCKET_AUTOPID) != 0) {
    return fail_errno("cannot subscribe to netlink");
  }
  Fd copy = duplicate(mnl_socket_get_fd(opened));
  if (!copy) return fail_errno("cannot watch a netlink socket");
  watch_.emplace(loop_, std::move(copy)).when_readable([this] { drain(); });
  return {};
}

void NetlinkEvents::drain() {
  std::array<char, 8 * kKiB> message{};
  for (int reads = 0; reads < kReadsPerTurn; ++reads) {
    if (mnl_socket_recvfrom(socket_.get(), message.data(), message.size()) >= 0) continue;
    if (errno == EAGAIN) break;
    // Messages were lost or cut short. That is harmless, because the next sample reads everything anew.
    if (errno == ENOBUFS || errno == ENOSPC || errno == EINTR) continue;
    log(Level::kWarning, "cannot read netlink: {}; links are only polled from now on", errno_text(errno));
    watch_.reset();
    break;
  }
  if (watch_) watch_->when_readable([this] { drain(); });
  on_change_();
}

}  // namespace sc
