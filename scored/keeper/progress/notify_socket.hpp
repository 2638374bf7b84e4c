// Where one rank sends its sd_notify messages. The name is abstract, so it needs no file that the job's user
// could reach, and works from a container with host networking.
#pragma once

#include <optional>
#include <string>

#include "libbase/os/fd.hpp"

namespace sc {

class NotifySocket {
 public:
  // `name` starts with '@', as in NOTIFY_SOCKET.
  static Result<NotifySocket> open(std::string name);

  const std::string& name() const { return name_; }
  int fd() const { return socket_.get(); }
  // Anyone can send to an abstract name, so a message from neither `user` nor root comes back empty.
  std::optional<std::string> receive(uid_t user) const;

 private:
  NotifySocket(std::string name, Fd socket) : name_(std::move(name)), socket_(std::move(socket)) {}

  std::string name_;
  Fd socket_;
};

}  // namespace sc
