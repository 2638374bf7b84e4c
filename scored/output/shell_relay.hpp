// Carries the input and output of one `score shell` between its connection and the shell's terminal or pipes.
// One piece is under way in each direction, so a slow reader slows the writer.
#pragma once

#include "libcomm/proto/client.pb.h"
#include "scored/output/keeper_visit.hpp"

namespace sc {

class ShellRelay {
 public:
  ShellRelay(EventLoop& loop, std::function<void(pb::ShellReply)> send) : loop_(loop), send_(std::move(send)) {}

  Result<> start(const KeeperDoor& door, const pb::ShellRequest::Start& request);
  void on_request(const pb::ShellRequest& request);

 private:
  struct Stream {
    std::unique_ptr<FdWatch> watch;  // It is null once the stream has ended.
    bool is_awaited = false;
  };

  // Returns the shell's ends of its three streams.
  Result<std::vector<Fd>> open_streams(const pb::ShellRequest::Start& request);
  void write_input();
  void send_output();
  std::string read_some(Stream& stream);

  EventLoop& loop_;
  std::function<void(pb::ShellReply)> send_;
  KeeperVisit visit_;
  bool has_terminal_ = false;
  Stream input_, output_, errors_;
  std::string unwritten_;
  bool input_ends_ = false;
  bool output_is_wanted_ = true;
  std::optional<Result<int>> outcome_;
  std::size_t bytes_after_end_ = 0;
};

}  // namespace sc
