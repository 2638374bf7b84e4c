// The server that the suite tests against. The first line on a stream says what the server does with it:
//   echo      Sends every byte back.
//   tls       Opens a channel, and sends every message back.
//   send N    Sends N bytes of the pattern, and closes the stream as soon as the last is written.
//   control   Takes each further line as a command, and answers it with one line:
//     census        Reports the resources that this process holds.
//     limit N       Locks at most N bytes of memory, until this stream ends.
//     trouble       Reports the listener's last error.
//     pulse         Advances the pulse.
//     child         Starts a child server, which is killed when this stream ends, and reports its port.
//     stop, cont    Stops or resumes the child server.
//     kill          Kills the child server.
#pragma once

#include "libbase/config/config.hpp"
#include "libbase/os/fd.hpp"
#include "libcomm/auth/tls.hpp"

namespace sc::conformance {

// Prints "serving on port N" once it listens, and runs until it is killed.
[[noreturn]] void serve(Transport transport, const Address& address);

// A server in a child process, on a port that the kernel chooses.
class ChildServer {
 public:
  ChildServer(Transport transport, const std::string& host);
  ChildServer(const ChildServer&) = delete;
  ChildServer& operator=(const ChildServer&) = delete;
  ~ChildServer();

  std::uint16_t port() const { return port_; }
  // Sends SIGSTOP, and returns once the process has stopped.
  void stop() const;
  void resume() const;

 private:
  pid_t pid_ = 0;
  std::uint16_t port_ = 0;
};

std::string_view name_of(Transport transport);
// Returns bytes in which any loss, repeat or swap shows.
std::string pattern(std::size_t size);
Credentials credentials_of(std::string_view identity);

}  // namespace sc::conformance
