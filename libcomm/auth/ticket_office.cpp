#include "libcomm/auth/ticket_office.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <array>

#include "libbase/os/socket_file.hpp"
#include "libbase/time/clock.hpp"
#include "libcomm/auth/admission.hpp"
#include "libcomm/auth/user_identity.hpp"

namespace sc {
namespace {

// An hour allows for hosts whose clocks differ by many minutes.
constexpr auto kTicketLifetime = 1h;
constexpr int kBacklog = 1024;
// Callers beyond this many wait in the socket's backlog.
constexpr std::size_t kMaxWaiting = 16;
constexpr Duration kReopenPause = 1s;
constexpr Duration kAcceptPause = 20ms;
constexpr Duration kAnswerLimit = 5s;

// Returns the folder in which each daemon has a folder for its socket. It is under /run, which a container does
// not see even if it shares the host's network.
Path offices_of(const Config& config) {
  return Path("/run/scorewatch") / config.watchers.front().addresses.front().text();
}

// Listens so that anyone may connect but only root may write in the folders, whatever the umask is.
Result<Fd> listen_for_everyone(const Path& folder) {
  const Path cluster = folder.parent_path();
  for (const Path& level : {cluster.parent_path(), cluster, folder}) {
    if (mkdir(level.c_str(), 0755) != 0 && errno != EEXIST) return fail_errno("cannot make {}", level.native());
    chmod(level.c_str(), 0755);
  }
  auto listener = listen_in(folder, SOCK_SEQPACKET, kBacklog);
  if (listener) chmod((folder / "socket").c_str(), 0666);
  return listener;
}

std::optional<uid_t> peer_uid(const Fd& socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  if (getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) return {};
  return peer.uid;
}

// Asks one daemon for a ticket, and returns nothing if none listens in `folder`. The daemon answers with an
// identity and its key, separated by a NUL, or else with a refusal in words.
std::optional<Result<Ticket>> ask_office(const Path& folder) {
  const auto office = connect_in(folder, SOCK_SEQPACKET);
  if (!office && (office.error().code == ECONNREFUSED || office.error().code == ENOENT)) return {};
  if (!office) return fail(office.error());
  // Trust only root, because whoever hands out the ticket can receive our jobs and their environments.
  if (peer_uid(*office) != 0U)
    return fail("the socket in {} belongs to a process that is not root", folder.native());
  pollfd answered{office->get(), POLLIN, 0};
  poll(&answered, 1, static_cast<int>(kAnswerLimit / 1ms));
  std::array<char, 1024> buffer{};
  const ssize_t count = recv(office->get(), buffer.data(), buffer.size(), 0);
  if (count <= 0) return fail("the daemon at {} gave no ticket", folder.native());
  const std::string_view answer(buffer.data(), static_cast<std::size_t>(count));
  const auto end = answer.find('\0');
  if (end == std::string_view::npos) return fail("{}", answer);
  return Ticket{std::string(answer.substr(0, end)), std::string(answer.substr(end + 1))};
}

}  // namespace

TicketOffice::TicketOffice(EventLoop& loop, const Config& config, const Credentials& credentials,
                           const std::string& daemon, std::function<void(const std::string&)> on_trouble)
    : loop_(loop),
      credentials_(credentials),
      folder_(offices_of(config) / (daemon.empty() ? "scwatch" : "scored-" + daemon)),
      group_(config.user_group),
      on_trouble_(std::move(on_trouble)),
      pause_(loop),
      lookups_(loop) {
  if (geteuid() == 0 && config.admits_users) open();
}

void TicketOffice::open() {
  auto listener = listen_for_everyone(folder_);
  if (!listener) {
    if (!warned_) on_trouble_("users without the key cannot get in: " + listener.error().message);
    warned_ = true;
    return pause_.after(kReopenPause, [this] { open(); });
  }
  listener_ = std::make_unique<FdWatch>(loop_, std::move(*listener));
  accept_callers();
}

void TicketOffice::accept_callers() {
  for (std::size_t turn = 0; turn < kMaxWaiting && waiting_ < kMaxWaiting; ++turn) {
    Fd caller(accept4(listener_->fd(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
    if (!caller && errno == EAGAIN) return listener_->when_readable([this] { accept_callers(); });
    if (!caller) break;
    serve(std::move(caller));
  }
  pause_.after(kAcceptPause, [this] { accept_callers(); });
}

void TicketOffice::serve(Fd caller) {
  const auto uid = peer_uid(caller);
  if (!uid) return;
  ++waiting_;
  lookups_.run(
      [user = *uid, group = group_] { return admit(user, group).map([user] { return user_name(user); }); },
      [this, socket = std::make_shared<Fd>(std::move(caller))](const Result<std::string>& name) {
        --waiting_;
        const std::string answer = name ? ticket_for(*name) : name.error().message;
        send(socket->get(), answer.data(), answer.size(), MSG_NOSIGNAL);
        *socket = Fd();
      });
}

std::string TicketOffice::ticket_for(const std::string& user) const {
  const Ticket ticket = credentials_.issue(UserIdentity{user, wall_now() + kTicketLifetime}.text());
  return ticket.identity + '\0' + ticket.key;
}

Result<Ticket> fetch_ticket(const Config& config) {
  if (!config.admits_users) return fail("this cluster admits nobody without it");
  Result<Ticket> ticket = fail(
      "no scored or scwatch runs as root on this host to vouch for you; run this on one of the cluster's "
      "hosts");
  for (const auto& daemon : list_folder(offices_of(config))) {
    if (auto answer = ask_office(offices_of(config) / daemon)) ticket = std::move(*answer);
    if (ticket) break;
  }
  return ticket;
}

}  // namespace sc
