#include "scored/keeper/output/rank_input.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>

#include <algorithm>

#include "libbase/os/pty.hpp"
#include "libbase/text/units.hpp"

namespace sc {
namespace {

// After this long without anyone attached, a program that reads its input must not go on waiting for it.
constexpr Duration kAttachWait = 10s;
constexpr std::size_t kRememberedSenders = 16;

Fd open_again(const Fd& file, int flags) {
  return Fd(open(fmt::format("/proc/self/fd/{}", file.get()).c_str(), flags | O_CLOEXEC));
}

}  // namespace

void RankInput::use_pipe(Fd pipe) {
  pipe_ = std::move(pipe);
  set_nonblocking(pipe_.get());
  // A pipe of one page polls as writable only when it is empty, which tells us that the rank has read.
  fcntl(pipe_.get(), F_SETPIPE_SZ, 1);
}

void RankInput::await_sender(TimePoint now) {
  if (sender_ == 0 && pipe_) unused_at_ = now + kAttachWait;
}

void RankInput::step(TimePoint now) {
  if (now < unused_at_) return;
  unused_at_ = waiting_.empty() ? kNever : now + kAttachWait;
  if (!waiting_.empty() || !pipe_) return;
  closed_pipe_ = open_again(pipe_, O_PATH);
  pipe_.reset();
  taken_ = written_;
}

void RankInput::change_sender(const pb::Input& first) {
  replaced_senders_.push_back(sender_);
  if (replaced_senders_.size() > kRememberedSenders) replaced_senders_.pop_front();
  sender_ = first.sender();
  waiting_.clear();
  written_ = taken_ = first.offset();
  ended_ = false;
}

void RankInput::on_input(const pb::Input& input, int terminal, TimePoint now) {
  if (std::ranges::count(replaced_senders_, input.sender()) > 0) return;
  unused_at_ = input.has_left() ? now + kAttachWait : kNever;
  if (input.has_left()) return;
  if (input.sender() != sender_) change_sender(input);
  terminal_ = terminal >= 0 ? terminal : usual_terminal_;
  if (closed_pipe_) use_pipe(open_again(std::exchange(closed_pipe_, {}), O_WRONLY | O_NONBLOCK));

  const std::uint64_t received = written_ + waiting_.size();
  // The sender keeps far below this bound, and sends again whatever is not taken.
  if ((!pipe_ && terminal_ < 0) || input.offset() > received || waiting_.size() > kMiB) return;
  if (received - input.offset() < input.data().size()) waiting_.append(input.data(), received - input.offset());
  if (!input.data().empty()) last_byte_ = input.data().back();
  if (input.end() && !ended_ && terminal_ >= 0) waiting_ += end_of_input_after(last_byte_);
  ended_ = ended_ || input.end();
  write_some();
}

void RankInput::write_to(int fd) {
  const ssize_t count = std::max<ssize_t>(write(fd, waiting_.data(), waiting_.size()), 0);
  written_ += static_cast<std::uint64_t>(count);
  waiting_.erase(0, static_cast<std::size_t>(count));
}

void RankInput::write_some() {
  if (terminal_ < 0) return write_to_pipe();
  // A terminal that its rank has closed stays ready for ever, so what it cannot take is dropped.
  pollfd state{terminal_, POLLOUT, 0};
  if (poll(&state, 1, 0) == 1 && (state.revents & POLLHUP) != 0) {
    written_ += waiting_.size();
    waiting_.clear();
  }
  write_to(terminal_);
  taken_ = written_;
}

void RankInput::write_to_pipe() {
  pollfd state{pipe_.get(), POLLOUT, 0};
  if (poll(&state, 1, 0) != 1) return;
  const bool closed_by_rank = (state.revents & POLLERR) != 0;
  if (!closed_by_rank && !waiting_.empty()) return write_to(pipe_.get());
  // The count moves only when the rank has read all that came, or will read no more. That saves a report for
  // every page.
  int unread = 0;
  ioctl(pipe_.get(), FIONREAD, &unread);
  taken_ = written_ - std::min(static_cast<std::uint64_t>(unread), written_ - taken_);
  if (closed_by_rank || ended_) pipe_.reset();
}

int RankInput::blocked_fd() const {
  if (terminal_ >= 0) return waiting_.empty() ? -1 : terminal_;
  return taken_ < written_ || !waiting_.empty() ? pipe_.get() : -1;
}

}  // namespace sc
