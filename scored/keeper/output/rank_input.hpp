// Writes the job's standard input to rank 0, and counts how much of it the rank has read. Pieces carry their
// offset, so a repeat after a reconnect is harmless.
#pragma once

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>

#include "libbase/os/fd.hpp"
#include "libbase/text/units.hpp"
#include "libcomm/proto/job.pb.h"

namespace sc {

class RankInput {
 public:
  RankInput() = default;
  explicit RankInput(Fd pipe) : pipe_(std::move(pipe)) {
    set_nonblocking(pipe_.get());
    // A pipe of one page polls as writable only when it is empty, which tells us that the rank has read.
    fcntl(pipe_.get(), F_SETPIPE_SZ, 1);
  }

  void on_input(const pb::Input& input) {
    const std::uint64_t received = written_ + waiting_.size();
    // The sender keeps far below this bound, and sends again whatever is not taken.
    if (!pipe_ || input.offset() > received || waiting_.size() > kMiB) return;
    if (received - input.offset() < input.data().size())
      waiting_.append(input.data(), received - input.offset());
    ended_ = ended_ || input.end();
    write_some();
  }

  void write_some() {
    pollfd state{pipe_.get(), POLLOUT, 0};
    if (poll(&state, 1, 0) != 1) return;
    const bool closed_by_rank = (state.revents & POLLERR) != 0;
    if (!closed_by_rank && !waiting_.empty()) {
      const ssize_t count = std::max<ssize_t>(write(pipe_.get(), waiting_.data(), waiting_.size()), 0);
      written_ += static_cast<std::uint64_t>(count);
      waiting_.erase(0, static_cast<std::size_t>(count));
      return;
    }
    // The count moves only when the rank has read all that came, or will read no more. That saves a report for
    // every page.
    taken_ = written_ - unread();
    if (closed_by_rank || ended_) pipe_.reset();
  }

  // Returns the descriptor that the caller must poll for room, or -1.
  int blocked_fd() const { return taken_ < written_ ? pipe_.get() : -1; }
  std::uint64_t taken() const { return taken_; }

 private:
  std::uint64_t unread() const {
    int bytes = 0;
    ioctl(pipe_.get(), FIONREAD, &bytes);
    return static_cast<std::uint64_t>(bytes);
  }

  Fd pipe_;
  std::string waiting_;
  std::uint64_t written_ = 0;
  std::uint64_t taken_ = 0;
  bool ended_ = false;
};

}  // namespace sc
