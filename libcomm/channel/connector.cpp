#include "libcomm/channel/connector.hpp"

#include "libcomm/rdma/rdma.hpp"
#include "libcomm/tcp/tcp.hpp"

namespace sc {

Connector::Connector(EventLoop& loop, Target target)
    : loop_(loop), target_(std::move(target)), deadline_(loop), resolver_(loop) {
  if (target_.address.is_numeric()) found_ = look_up(target_.address).value_or(found_);
}

void Connector::connect(Duration limit, StreamHandler done) {
  cancel();
  done_ = std::move(done);
  // Failing early spares a host without RDMA the name lookup and its thread.
  if (target_.via == Via::kExtraRdma && !may_have_rdma()) return fail_soon({"this host has no RDMA", ENODEV});
  deadline_.after(limit, [this, limit] {
    finish(fail(Error{found_.empty() ? fmt::format("the lookup of {} has not finished", target_.address.host)
                                     : fmt::format("no answer within {}", format_duration(limit)),
                      ETIMEDOUT}));
  });
  // Addresses that are already known are used at once, so that a dead name server keeps no node away.
  if (found_.empty()) return refresh();
  dial();
}

void Connector::cancel() {
  connecting_.reset();
  deadline_.cancel();
  done_ = nullptr;
}

// Looks the name up on a worker. Asio's resolver is joined at exit, so a stuck lookup would hang the process.
void Connector::refresh() {
  if (resolving_) return;
  resolving_ = true;
  resolver_.run([address = target_.address] { return look_up(address); },
                [this](Result<std::vector<SocketAddress>> found) {
                  resolving_ = false;
                  const bool awaited = done_ && found_.empty();
                  if (found) found_ = std::move(*found);
                  if (!awaited) return;
                  if (!found) return finish(fail(found.error()));
                  dial();
                });
}

void Connector::dial() {
  auto begun = begin(found_[failures_ % found_.size()]);
  if (!begun) return fail_soon(begun.error());
  connecting_ = std::move(*begun);
}

Result<std::unique_ptr<Connecting>> Connector::begin(const SocketAddress& peer) {
  StreamHandler done = [this](Result<std::unique_ptr<ByteStream>> stream) { finish(std::move(stream)); };
  if (!target_.address.is_loopback() && peer.interface()) {
    if (target_.via == Via::kExtraRdma) return fail(Error{"the address is this host's own", EADDRNOTAVAIL});
    // This host's own address is tried on loopback, which needs no cable. But a forwarded port, as into a
    // container, answers only at the address given, so the tries alternate between the two.
    const bool as_named = target_.via == Via::kTcp && failures_ / found_.size() % 2 == 1;
    if (!as_named) return connect_tcp(loop_, SocketAddress::loopback(target_.address.port), std::move(done));
  }
  if (target_.via == Via::kTcp) return connect_tcp(loop_, peer, std::move(done));
  return connect_rdma(loop_, peer, std::move(done));
}

void Connector::finish(Result<std::unique_ptr<ByteStream>> result) {
  constexpr std::size_t kFailuresPerLookup = 4;
  if (!result) {
    ++failures_;
    if (failures_ % kFailuresPerLookup == 0 && !found_.empty() && !target_.address.is_numeric()) refresh();
  }
  const StreamHandler done = std::move(done_);
  cancel();
  done(std::move(result));
}

void Connector::fail_soon(Error error) {
  deadline_.after(0s, [this, error = std::move(error)] { finish(fail(error)); });
}

}  // namespace sc
