// Runs scfabric on behalf of a `score fabric` client. The fabric libraries can block or exit, so they must stay
// out of the daemon's process.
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
  // Closes the input of this client's scfabric, which makes it exit.
  void on_close(PeerId peer);

 private:
  Result<> start(PeerId peer, const pb::StreamRequest::Inspect& request);
  Result<> pass_step(PeerId peer, const std::string& step);
  void follow_results(PeerId peer);
  void reply(PeerId peer, Result<std::string> output);

  EventLoop& loop_;
  CommandRunner& commands_;
  Reply reply_;
  // Each running scfabric has an entry. It holds our end of scfabric's standard input while the client may send
  // further steps, and is null otherwise.
  std::map<PeerId, std::unique_ptr<FdWatch>> running_;
  Lifetime lifetime_;
};

}  // namespace sc
