// Receives one rank's sd_notify messages. The socket's name is abstract, so it needs no file that the job's
// user can reach, and it works from a container with host networking.
#pragma once

#include <optional>
#include <string>

#include "libbase/os/fd.hpp"

namespace sc {

class NotifySocket {
 public:
  // Binds a socket to `name`, which starts with '@' as in NOTIFY_SOCKET.
  static Result<NotifySocket> open(std::string name);

  const std::string& name() const { return name_; }
  int fd() const { return socket_.get(); }
  // Returns the next message, if there is one. Anyone can send to an abstract name, so a message from neither
  // `user` nor root is returned as an empty string.
  std::optional<std::string> receive(uid_t user) const;

 private:
  NotifySocket(std::string name, Fd socket) : name_(std::move(name)), socket_(std::move(socket)) {}

  std::string name_;
  Fd socket_;
};

}  // namespace sc
