// Serves `score shell` and `score stack`, with at most one of them on each connection.
#pragma once

#include <map>

#include "libbase/ids.hpp"
#include "libcomm/loop/worker.hpp"
#include "scored/attempt/attempt_files.hpp"
#include "scored/output/shell_relay.hpp"

namespace sc {

class Visits {
 public:
  using Reply = std::function<void(PeerId, const pb::StreamReply&)>;

  Visits(EventLoop& loop, Reply reply) : loop_(loop), reply_(std::move(reply)), disk_(loop) {}

  // In these two, `door` may be the reason why the peer cannot get in, which it is then told.
  void open_shell(PeerId peer, const Result<KeeperDoor>& door, const pb::ShellRequest::Start& request);
  void take_stacks(PeerId peer, const Result<KeeperDoor>& door);
  void on_shell_request(PeerId peer, const pb::ShellRequest& request);
  // Without a `user`, anyone's stacks may be read.
  void read_saved_stacks(PeerId peer, const AttemptFiles& files, const std::optional<std::string>& user);
  void on_close(PeerId peer);

 private:
  struct StackRequest {
    Fd file;
    KeeperVisit visit;
  };

  void send_stacks(PeerId peer, Result<std::string> stacks);

  EventLoop& loop_;
  Reply reply_;
  Worker disk_;
  std::map<PeerId, ShellRelay> shells_;
  std::map<PeerId, StackRequest> stack_requests_;
};

}  // namespace sc
