#include "scwatch/reply_sender.hpp"

namespace sc {
namespace {

constexpr std::size_t kMaxUnbuilt = 64;

}  // namespace

void ReplySender::send(watch_effect::SendReply order) {
  const PeerId peer = order.peer;
  if (!order.reply.has_status() && !unbuilt_.contains(peer)) return server_.send(peer, order.reply);
  if (unbuilt_[peer] == kMaxUnbuilt) return server_.close(peer, {"it has too many requests open"});
  ++unbuilt_[peer];
  thread_.run(
      [owned = std::make_shared<watch_effect::SendReply>(std::move(order))] {
        const pb::Reply reply = with_jobs(std::move(owned->reply), std::move(owned->jobs));
        return std::make_shared<const std::string>(reply.SerializeAsString());
      },
      [this, peer](MessagePart bytes) {
        --unbuilt_.at(peer);
        if (unbuilt_.at(peer) == 0) unbuilt_.erase(peer);
        server_.send(peer, MessageParts{std::move(bytes)});
      });
}

}  // namespace sc
