// Runs scfabric for `score fabric`. Its calls can block or exit, so they stay out of the daemon.
#pragma once

#include "libcomm/channel/server.hpp"
#include "libcomm/loop/command_runner.hpp"
#include "libcomm/proto/client.pb.h"

namespace sc {

class Inspector {
 public:
  using Reply = std::function<void(PeerId, const pb::StreamReply&)>;

  Inspector(EventLoop& loop, CommandRunner& commands, Reply reply)
      : loop_(loop), commands_(commands), reply_(std::move(reply)) {}

  void on_request(PeerId peer, const pb::StreamRequest::Inspect& request);
  // Hangs up on the peer's scfabric, which then ends.
  void on_close(PeerId peer);
  void reply(PeerId peer, Result<std::string> output);

 private:
  Result<> start(PeerId peer, const pb::StreamRequest::Inspect& request);
  Result<> pass_step(PeerId peer, const std::string& step);
  void follow_results(PeerId peer);

  EventLoop& loop_;
  CommandRunner& commands_;
  Reply reply_;
  // Each running scfabric, with our end of its standard input while there is a dialogue.
  std::map<PeerId, std::unique_ptr<FdWatch>> running_;
  Lifetime lifetime_;
};

}  // namespace sc
