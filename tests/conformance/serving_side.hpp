// The far end of the suite. A stream's first line says what it is for:
//   echo      every byte comes back
//   tls       a channel, on which every message comes back
//   send N    N bytes of the pattern, and the stream is closed as soon as the last is written
//   control   each further line is an order, and gets one line in reply:
//     census        what this process holds
//     limit N       lock at most N bytes, until this stream ends
//     trouble       the listener's last complaint
//     beat          advance the pulse
//     stop, cont    this process's child, which serves the same way and is killed when this stream ends
//     child, kill    start it, and say its port; kill it
#pragma once

#include "libbase/config/config.hpp"
#include "libbase/os/fd.hpp"
#include "libcomm/auth/tls.hpp"

namespace sc::conformance {

// Prints "serving on port N" once it does, and runs until it is killed.
[[noreturn]] void serve(Transport transport, const Address& address);

// A serving side in a child process, on a port that the kernel chooses.
class ChildServer {
 public:
  ChildServer(Transport transport, const std::string& host);
  ChildServer(const ChildServer&) = delete;
  ChildServer& operator=(const ChildServer&) = delete;
  ~ChildServer();

  std::uint16_t port() const { return port_; }
  // Returns once it has stopped.
  void stop() const;
  void resume() const;

 private:
  pid_t pid_ = 0;
  std::uint16_t port_ = 0;
};

std::string_view name_of(Transport transport);
// Bytes in which a loss, a repeat or a swap shows.
std::string pattern(std::size_t size);
Credentials credentials_of(std::string_view identity);

}  // namespace sc::conformance
