#include "scored/output/keeper_visit.hpp"

#include "libbase/os/abstract_socket.hpp"
#include "libbase/os/fd_passing.hpp"
#include "libbase/text/units.hpp"
#include "scored/inside/visit_outcome.hpp"

namespace sc {
namespace {

Result<int> read_outcome(int connection) {
  VisitOutcome outcome;
  if (recv(connection, &outcome, sizeof outcome, 0) != sizeof outcome) return fail("the attempt has ended");
  outcome.refusal.back() = '\0';
  if (outcome.refusal.front() != '\0') return fail(Error{outcome.refusal.data()});
  return outcome.wait_status;
}

}  // namespace

Result<> KeeperVisit::begin(EventLoop& loop, const KeeperDoor& door, const pb::Visit& visit,
                            const std::vector<int>& files, EndHandler on_end) {
  const std::string packet = visit.SerializeAsString();
  if (packet.size() > kMaxVisitBytes) return fail("the command is longer than {}", format_size(kMaxVisitBytes));
  Fd connection(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (!AbstractName(door.name).connect(connection.get())) return fail_errno("cannot reach the job's keeper");
  // Anyone can take the name of a keeper that has just gone.
  const ucred peer = peer_of(connection.get());
  if (peer.pid != door.keeper || peer.uid != geteuid()) return fail("the attempt has ended");
  if (!send_with_fds(connection.get(), packet, files)) return fail_errno("cannot reach the job's keeper");
  connection_ = std::make_unique<FdWatch>(loop, std::move(connection));
  connection_->when_readable([this, on_end = std::move(on_end)] { on_end(read_outcome(connection_->fd())); });
  return {};
}

}  // namespace sc
