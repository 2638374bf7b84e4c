// An owned file descriptor, and the plain operations on one.
#pragma once

#include <unistd.h>

#include <string_view>
#include <utility>

#include "libbase/result.hpp"

namespace sc {

class Fd {
 public:
  Fd() = default;
  explicit Fd(int number) : number_(number) {}
  Fd(Fd&& other) noexcept : number_(other.release()) {}
  Fd& operator=(Fd&& other) noexcept {
    reset(other.release());
    return *this;
  }
  ~Fd() { reset(); }

  int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }
  int release() { return std::exchange(number_, -1); }
  void reset(int number = -1) {
    if (number_ >= 0) close(number_);
    number_ = number;
  }

 private:
  int number_ = -1;
};

struct Pipe {
  Fd read_end;
  Fd write_end;
};

// Makes a pipe whose ends both block, and close on exec.
Result<Pipe> make_pipe();
struct SocketPair {
  Fd ours;
  Fd theirs;
};

// Makes two connected Unix sockets of a type such as SOCK_STREAM. They block, and close on exec.
Result<SocketPair> make_socket_pair(int type);
// Returns a copy that closes on exec. That of a closed descriptor is closed.
Fd duplicate(int fd);
void set_nonblocking(int fd);
// Blocks until all is written, even if the descriptor is non-blocking. An event loop must not call it.
Result<> write_all(int fd, std::string_view bytes);
// Opens /dev/null on any of 0, 1 and 2 that is closed, so that no other file is mistaken for one.
void ensure_standard_streams();

// Lets one thread wake another that polls fd().
class Doorbell {
 public:
  Doorbell();
  int fd() const { return event_.get(); }
  void ring() const;
  void clear() const;

 private:
  Fd event_;
};

}  // namespace sc
