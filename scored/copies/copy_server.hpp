// Serves the copies on this node to `score` and to other nodes. It lives on the stream server's loop, and hands
// each connection's work to a thread, so that no disk holds up output or another user's copy.
#pragma once

#include <map>

#include "libbase/ids.hpp"
#include "libcomm/loop/worker.hpp"
#include "libcomm/proto/client.pb.h"
#include "scored/copies/store_session.hpp"

namespace sc {

class CopyServer {
 public:
  using Reply = std::function<void(PeerId, const pb::StreamReply&)>;

  CopyServer(EventLoop& loop, Path copy_dir, std::string node, Reply reply)
      : loop_(loop), copy_dir_(std::move(copy_dir)), node_(std::move(node)), reply_(std::move(reply)) {}

  // `user` is the one whose copies the peer may use. Fails if the connection should be closed.
  Result<> on_request(PeerId peer, const std::string& user, pb::StoreRequest request);
  void on_close(PeerId peer);

 private:
  struct Connection {
    Connection(EventLoop& loop, std::string name) : user(std::move(name)), worker(loop) {}

    std::string user;
    std::shared_ptr<StoreSession> session;
    std::size_t open_requests = 0;
    Worker worker;
  };

  void send(PeerId peer, pb::StoreReply answer) const;

  EventLoop& loop_;
  Path copy_dir_;
  std::string node_;
  Reply reply_;
  std::map<PeerId, Connection> connections_;
};

}  // namespace sc
