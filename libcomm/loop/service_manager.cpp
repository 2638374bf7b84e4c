#include "libcomm/loop/service_manager.hpp"

#include <sys/socket.h>
#include <sys/un.h>

#include "libbase/os/process.hpp"
#include "libbase/time/backoff.hpp"

namespace sc {
namespace {

constexpr Backoff kRetry{10ms, 1s};

// A quarter of the limit, so that a reload or a lost message fits in between.
Duration watchdog_interval() {
  const std::string owner = environment_value("WATCHDOG_PID");
  if (!owner.empty() && parse_number<pid_t>(owner) != getpid()) return {};
  return std::chrono::microseconds(
             parse_number<std::uint32_t>(environment_value("WATCHDOG_USEC")).value_or(0)) /
         4;
}

}  // namespace

ServiceManager::ServiceManager(EventLoop& loop)
    : address_(environment_value("NOTIFY_SOCKET")), interval_(watchdog_interval()), timer_(loop) {
  if (address_.starts_with('@')) {
    address_.front() = '\0';
  } else if (!address_.starts_with('/')) {
    return;
  }
  socket_.reset(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  timer_.after(0s, [this] { report(); });
}

bool ServiceManager::tell(std::string_view state) const {
  sockaddr_un to{AF_UNIX, {}};
  const auto size = offsetof(sockaddr_un, sun_path) + address_.copy(to.sun_path, sizeof to.sun_path);
  return sendto(socket_.get(), state.data(), state.size(), MSG_NOSIGNAL, reinterpret_cast<const sockaddr*>(&to),
                static_cast<socklen_t>(size)) >= 0;
}

void ServiceManager::report() {
  if (!tell(announced_ ? "WATCHDOG=1" : "READY=1\nWATCHDOG=1"))
    return timer_.after(kRetry.delay(failures_++), [this] { report(); });
  announced_ = true;
  failures_ = 0;
  if (interval_ > 0s) timer_.after(interval_, [this] { report(); });
}

}  // namespace sc
