// Implements `score restart` and `score shutdown`.
#include <list>
#include <set>

#include "score/client/report.hpp"
#include "score/client/session.hpp"
#include "score/commands/commands.hpp"

namespace sc {
namespace {

// Waits for the watchers, which are the last daemons to exit. A host resets a connection while its watcher
// exits, and refuses the next one once the port is free.
void await_watchers_exit(Session& session) {
  constexpr Duration kLimit = 5s;
  const Config& config = session.config();
  std::set<std::string> running;
  std::list<Dialer> dialers;
  for (const WatcherConfig& watcher : config.watchers) {
    running.insert(watcher.name);
    const auto on_close = [&running, name = watcher.name](const Error& error) {
      if (error.code != ECONNRESET) running.erase(name);
    };
    dialers.emplace_back(
        session.loop(), session.credentials(), targets_for(watcher.addresses, config.transport),
        std::string(kWatcherIdentity), DialPolicy{},
        Channel::Handlers{
            .on_open = [] {}, .on_message = [](std::string_view /*notice*/) {}, .on_close = on_close});
  }
  Timer deadline(session.loop());
  deadline.after(kLimit, [&] { running.clear(); });
  while (!running.empty()) session.loop().run_one(kLimit);
}

int stop_cluster(Session& session, bool restart, bool confirmed) {
  session.announce_outages();
  pb::Request request;
  request.mutable_stop_cluster()->set_restart(restart);
  request.mutable_stop_cluster()->set_confirmed(confirmed);
  auto reply = session.call(request, kOutageLimit);
  if (reply && reply->outcome() == pb::Reply::NEEDS_CONFIRMATION) {
    if (isatty(STDIN_FILENO) == 0) return report({reply->message() + "; give --yes to go ahead"}, kExitUsage);
    if (!user_agrees(reply->message())) return report({"nothing was changed"}, kExitFailure);
    request.mutable_stop_cluster()->set_confirmed(true);
    reply = session.call(request, kOutageLimit);
  }
  if (!restart && (reply ? reply->outcome() == pb::Reply::OK : session.cluster_shut_down())) {
    session.release_watcher();
    await_watchers_exit(session);
  }
  if (!reply && !restart && session.cluster_shut_down()) return print_result("the cluster was shut down\n");
  return print_reply(reply);
}

}  // namespace

int restart_cluster(const Path& config, bool confirmed) {
  return with_session(config, [&](Session& session) { return stop_cluster(session, true, confirmed); });
}

int shut_down_cluster(const Path& config, bool confirmed) {
  return with_session(config, [&](Session& session) { return stop_cluster(session, false, confirmed); });
}

}  // namespace sc
