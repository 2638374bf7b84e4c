// Opens streams to one target. It looks the name up off the loop, picks the transport, and enforces a deadline.
#pragma once

#include "libcomm/channel/transport.hpp"
#include "libcomm/loop/worker.hpp"
#include "libcomm/stream/socket_address.hpp"

namespace sc {

class Connector {
 public:
  Connector(EventLoop& loop, Target target);

  // Calls `done` once, within `limit`. It replaces an earlier call that has not finished.
  void connect(Duration limit, StreamHandler done);
  void cancel();
  const Target& target() const { return target_; }

 private:
  void refresh();
  void dial();
  Result<std::unique_ptr<Connecting>> begin(const SocketAddress& peer);
  void finish(Result<std::unique_ptr<ByteStream>> result);
  void fail_soon(Error error);

  EventLoop& loop_;
  Target target_;
  std::vector<SocketAddress> found_;
  std::size_t failures_ = 0;
  bool resolving_ = false;
  std::unique_ptr<Connecting> connecting_;
  Timer deadline_;
  Worker resolver_;
  StreamHandler done_;
};

}  // namespace sc
