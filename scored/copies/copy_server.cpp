#include "scored/copies/copy_server.hpp"

#include <algorithm>

#include "libcopy/store_link.hpp"

namespace sc {
namespace {

// Each connection has a thread and a few MiB. A caller that is told to wait tries again.
constexpr std::size_t kMaxConnections = 64;
constexpr std::ptrdiff_t kMaxConnectionsPerUser = 32;

}  // namespace

void CopyServer::send(PeerId peer, pb::StoreReply answer) const {
  pb::StreamReply reply;
  *reply.mutable_store() = std::move(answer);
  reply_(peer, reply);
}

Result<> CopyServer::on_request(PeerId peer, const std::string& user, pb::StoreRequest request) {
  if (request.ByteSizeLong() > 2 * kMaxObjectBytes) return fail("a request that is too large");
  if (request.verb() == pb::StoreRequest::PING) {
    const auto is_users = [&](const auto& entry) { return entry.second.user == user; };
    const bool is_full = connections_.size() >= kMaxConnections ||
                         std::ranges::count_if(connections_, is_users) >= kMaxConnectionsPerUser;
    if (!is_full) connections_.try_emplace(peer, loop_, user);
    pb::StoreReply pong;
    pong.set_is_pong(true);
    pong.set_is_busy(!connections_.contains(peer));
    send(peer, std::move(pong));
    return {};
  }

  const auto found = connections_.find(peer);
  if (found == connections_.end()) return fail("a request out of turn");
  Connection& connection = found->second;
  if (connection.open_requests >= kMaxOpenStoreRequests) return fail("too many requests at once");
  if (!connection.session) connection.session = std::make_shared<StoreSession>(copy_dir_, node_, user);
  ++connection.open_requests;
  connection.worker.run(
      [session = connection.session, request = std::move(request)] { return session->serve(request); },
      [this, peer, &connection](pb::StoreReply answer) {
        --connection.open_requests;
        send(peer, std::move(answer));
      });
  return {};
}

// The connection counts until its thread is done, which bounds the threads even if a disk hangs.
void CopyServer::on_close(PeerId peer) {
  const auto found = connections_.find(peer);
  if (found == connections_.end()) return;
  found->second.worker.run(
      [session = found->second.session] {
        if (session) session->end();
        return true;
      },
      [this, peer](bool /*done*/) { connections_.erase(peer); });
}

}  // namespace sc
