// Writes the job's standard input to a rank, and counts how much of it the rank has read. Pieces carry their
// offset, so a repeat after a reconnect is harmless.
#pragma once

#include <deque>

#include "libbase/os/fd.hpp"
#include "libbase/time/time.hpp"
#include "libcomm/proto/job.pb.h"

namespace sc {

class RankInput {
 public:
  void use_pipe(Fd pipe);
  // Directs the input to a terminal, which the caller keeps open.
  void use_terminal(int master) { usual_terminal_ = terminal_ = master; }
  // Makes the pipe read as empty a while from now, unless a `score attach` has come by then. A later one opens
  // it again.
  void await_sender(TimePoint now);

  // `terminal` is that of the rank which the input names, or -1.
  void on_input(const pb::Input& input, int terminal, TimePoint now);
  void write_some();
  void step(TimePoint now);
  TimePoint next_deadline() const { return unused_at_; }

  // Returns the descriptor that the caller must poll for room, or -1.
  int blocked_fd() const;
  std::uint64_t sender() const { return sender_; }
  std::uint64_t taken() const { return taken_; }

 private:
  void change_sender(const pb::Input& first);
  // Writes as much as the descriptor takes.
  void write_to(int fd);
  void write_to_pipe();

  Fd pipe_;
  Fd closed_pipe_;  // It names the pipe without being an end of it.
  int usual_terminal_ = -1;
  int terminal_ = -1;
  char last_byte_ = '\n';
  TimePoint unused_at_ = kNever;
  std::uint64_t sender_ = 0;
  std::deque<std::uint64_t> replaced_senders_;  // What they had under way must not take the input back.
  std::string waiting_;
  std::uint64_t written_ = 0;
  std::uint64_t taken_ = 0;
  bool ended_ = false;
};

}  // namespace sc
