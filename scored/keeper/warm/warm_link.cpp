#include "scored/keeper/warm/warm_link.hpp"

#include <fcntl.h>
#include <sys/socket.h>

#include <array>

#include "scored/keeper/launch/rank_launcher.hpp"

namespace sc {
namespace {

// Any version of Python can read this. One that cannot install the hook runs a recorder's command as it is.
constexpr std::string_view kLoader = R"(import os, sys
try:
    if sys.version_info < (3, 9): raise RuntimeError('it is older than 3.9')
    eval(compile(os.environ['SCORE_WARM_CODE'], 'warm_hook.py', 'exec'))
except Exception as error:
    os.write(62, ('Cits Python cannot be a standby: %s' % error).encode())
del os.environ['SCORE_WARM_CODE']
os.close(62)
if os.environ.pop('SCORE_WARM_ROLE') == 'record': os.execv(sys.executable, [sys.executable] + sys.argv[1:])
sys.exit(1))";

std::string marked_value(const Variables& variables, const std::string& name) {
  return variables.contains(name) ? "=" + variables.at(name) : "";
}

}  // namespace

Result<Fd> WarmLink::open(Role role, Words& command, Words& environment) {
  auto sockets = make_socket_pair(SOCK_SEQPACKET);
  if (!sockets) return fail(sockets.error());
  // The rank's PMI socket is put in its place first, and must not overwrite this one.
  Fd theirs(fcntl(sockets->theirs.get(), F_DUPFD_CLOEXEC, kRankPmiFd + 1));
  if (!theirs) return fail_errno("cannot make a socket");
  socket_ = std::move(sockets->ours);
  // Without -S, the loader would run the user's sitecustomize before the hook could have a say.
  command.insert(command.begin() + 1, {"-S", "-c", std::string(kLoader)});
  environment.push_back(fmt::format("SCORE_WARM_CODE={}", warm_hook_files().front().bytes));
  environment.push_back(fmt::format("SCORE_WARM_ROLE={}", role == Role::kRecord ? "record" : "stand by"));
  return theirs;
}

void WarmLink::watch(PollSet& ready, const std::function<void(const WarmPacket&)>& on_packet) {
  ready.add(socket_.get(), POLLIN, [this, on_packet] {
    std::array<char, 1024> bytes{};
    const ssize_t count = recv(socket_.get(), bytes.data(), bytes.size(), MSG_DONTWAIT);
    if (count > 0) return on_packet({bytes.front(), {bytes.begin() + 1, bytes.begin() + count}});
    if (count < 0 && errno == EAGAIN) return;
    socket_.reset();
    on_packet({});
  });
}

bool WarmLink::send_fields(const Words& fields) const {
  const std::string packet = join(fields, std::string_view("\0", 1));
  return send(socket_.get(), packet.data(), packet.size(), MSG_DONTWAIT | MSG_NOSIGNAL) > 0;
}

void WarmLink::send_imports(const Words& modules) const {
  Words fields{"I"};
  fields.insert(fields.end(), modules.begin(), modules.end());
  send_fields(fields);
}

bool WarmLink::send_attempt(const Variables& before, const Variables& after, bool records_if_cold,
                            bool gets_input) const {
  Words fields{fmt::format("go{}{}", records_if_cold ? " record" : "", gets_input ? "" : " no-input")};
  Variables both = before;
  both.insert(after.begin(), after.end());
  for (const auto& [name, value] : both) {
    if (marked_value(before, name) != marked_value(after, name))
      fields.insert(fields.end(), {name, marked_value(before, name), marked_value(after, name)});
  }
  return send_fields(fields);
}

}  // namespace sc
