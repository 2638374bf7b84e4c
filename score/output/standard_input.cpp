#include "score/output/standard_input.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <csignal>

namespace sc {

StandardInput::StandardInput() {
  struct stat input{};
  if (fstat(STDIN_FILENO, &input) != 0) return;
  if (S_ISREG(input.st_mode)) kind_ = Kind::kFile;
  if (S_ISSOCK(input.st_mode)) kind_ = Kind::kSocket;
  if (!S_ISFIFO(input.st_mode)) return;
  kind_ = Kind::kPipe;
  copy_ = make_pipe().value_or(Pipe());
  sink_.reset(open("/dev/null", O_WRONLY | O_CLOEXEC));
}

ssize_t StandardInput::peek_once(std::string& data) const {
  switch (kind_) {
    case Kind::kFile: return pread(STDIN_FILENO, data.data(), data.size(), lseek(STDIN_FILENO, 0, SEEK_CUR));
    case Kind::kSocket: return recv(STDIN_FILENO, data.data(), data.size(), MSG_PEEK);
    case Kind::kPipe: {
      const ssize_t count = tee(STDIN_FILENO, copy_.write_end.get(), data.size(), 0);
      return count > 0 ? read(copy_.read_end.get(), data.data(), data.size()) : count;
    }
    case Kind::kOther: break;
  }
  return read(STDIN_FILENO, data.data(), data.size());
}

Result<std::string> StandardInput::peek(std::size_t most) const {
  // With SIGTTIN blocked, a background read of the terminal fails with EIO instead of stopping the process.
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTTIN);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);

  std::string data(most, '\0');
  for (;;) {
    if (const ssize_t count = peek_once(data); count >= 0) {
      data.resize(static_cast<std::size_t>(count));
      return data;
    }
    if (errno != EAGAIN && errno != EINTR) return fail_errno("cannot read standard input");
    pollfd readable{STDIN_FILENO, POLLIN, 0};
    poll(&readable, 1, -1);
  }
}

void StandardInput::consume(std::size_t count) const {
  if (count == 0) return;
  switch (kind_) {
    case Kind::kFile: lseek(STDIN_FILENO, static_cast<off_t>(count), SEEK_CUR); break;
    case Kind::kPipe: splice(STDIN_FILENO, nullptr, sink_.get(), nullptr, count, SPLICE_F_NONBLOCK); break;
    case Kind::kSocket: {
      std::string taken(count, '\0');
      recv(STDIN_FILENO, taken.data(), count, MSG_DONTWAIT);
      break;
    }
    case Kind::kOther: break;
  }
}

}  // namespace sc
