#include "libbase/os/socket_file.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>

namespace sc {
namespace {

// Makes a socket and attaches it to the file in `folder`. `attach` is bind() or connect().
Result<Fd> socket_in(const Path& folder, int type, int (*attach)(int, const sockaddr*, socklen_t)) {
  // The path goes through a descriptor of the folder, because a socket's path may have at most 107 bytes.
  const auto handle = open_file(folder, O_PATH | O_DIRECTORY);
  if (!handle) return fail(handle.error());
  sockaddr_un address{AF_UNIX, {}};
  fmt::format("/proc/self/fd/{}/socket", handle->get()).copy(address.sun_path, sizeof address.sun_path - 1);
  Fd endpoint(socket(AF_UNIX, type | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (!endpoint || attach(endpoint.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
    return fail_errno("cannot use the socket in {}", folder.native());
  }
  return endpoint;
}

}  // namespace

Result<Fd> listen_in(const Path& folder, int type, int backlog) {
  unlink((folder / "socket").c_str());
  auto listener = socket_in(folder, type, bind);
  if (listener && listen(listener->get(), backlog) != 0)
    return fail_errno("cannot listen in {}", folder.native());
  return listener;
}

Result<Fd> connect_in(const Path& folder, int type) { return socket_in(folder, type, connect); }

}  // namespace sc
