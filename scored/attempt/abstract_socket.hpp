// Unix socket names that need no file, and go with the socket. Each network namespace has its own.
#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include <cstddef>
#include <string_view>

namespace sc {

class AbstractName {
 public:
  // `name` starts with '@', as ss shows it. A long one is cut.
  explicit AbstractName(std::string_view name)
      : size_(static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) +
                                     name.copy(address_.sun_path, sizeof address_.sun_path))) {
    address_.sun_path[0] = '\0';
  }

  bool bind(int socket) const {
    return ::bind(socket, reinterpret_cast<const sockaddr*>(&address_), size_) == 0;
  }
  bool connect(int socket) const {
    return ::connect(socket, reinterpret_cast<const sockaddr*>(&address_), size_) == 0;
  }

 private:
  sockaddr_un address_{AF_UNIX, {}};
  socklen_t size_;
};

}  // namespace sc
