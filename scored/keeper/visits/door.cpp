#include "scored/keeper/visits/door.hpp"

#include "libbase/os/abstract_socket.hpp"
#include "libbase/os/fd_passing.hpp"
#include "libbase/os/random.hpp"
#include "libcomm/proto/frame.hpp"
#include "scored/inside/visit_outcome.hpp"

namespace sc {
namespace {

constexpr int kMaxCallers = 16;

}  // namespace

Door::Door()
    : name_(fmt::format("@score/keeper/{:x}", random_id())),
      listener_(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)) {
  if (AbstractName(name_).bind(listener_.get()) && listen(listener_.get(), kMaxCallers) == 0) return;
  name_.clear();
  listener_.reset();
}

void Door::watch(PollSet& ready, const std::function<void(Visitor)>& on_visit) {
  callers_.remove_if([](const Fd& caller) { return !caller; });
  for (Fd& caller : callers_) {
    ready.add(caller.get(), POLLIN, [&caller, on_visit] {
      std::string packet(kMaxVisitBytes, '\0');
      ReceivedPacket received = receive_with_fds(caller.get(), packet);
      Visitor visitor{.connection = std::move(caller), .files = std::move(received.fds)};
      if (received.bytes < 0 || visitor.files.empty()) return;
      packet.resize(static_cast<std::size_t>(received.bytes));
      if (parse_message(packet, visitor.visit)) on_visit(std::move(visitor));
    });
  }
  if (callers_.size() < kMaxCallers && boot_now() >= closed_until_)
    ready.add(listener_.get(), POLLIN, [this] { accept_caller(); });
}

// Anyone on the host can reach an abstract name, so only scored's own user is let in.
void Door::accept_caller() {
  Fd caller(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
  // With no descriptor free, the connection would stay pending, and the loop would spin.
  if (!caller && (errno == EMFILE || errno == ENFILE)) closed_until_ = boot_now() + 1s;
  if (peer_of(caller.get()).uid == geteuid()) callers_.push_back(std::move(caller));
}

}  // namespace sc
