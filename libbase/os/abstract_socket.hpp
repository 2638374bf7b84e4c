// Names a Unix socket in the abstract namespace. Such a name needs no file, disappears with its socket, and is
// visible only within one network namespace.
#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include <cstddef>
#include <string_view>

namespace sc {

class AbstractName {
 public:
  // Takes a name that starts with '@', as ss shows it. A name that is too long is cut short.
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
