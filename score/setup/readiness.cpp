#include "score/setup/readiness.hpp"

#include <algorithm>

#include "libbase/time/clock.hpp"
#include "score/client/report.hpp"
#include "score/client/session.hpp"

namespace sc {
namespace {

constexpr Duration kNodeJoinLimit = 10s;
// etcd waits 10 s for each address that does not answer, and a ring has some for each watcher.
constexpr Duration kWatcherJoinLimit = 1min;
constexpr Duration kJoinReminder = 5s;

HostMessages missing_nodes(const Config& config, const pb::Status& status, const Words& nodes) {
  const Words joined = joined_nodes(status);
  HostMessages troubles;
  for (const std::string& node : nodes) {
    if (std::ranges::count(joined, node) > 0) continue;
    troubles.push_back(
        {node, fmt::format("scored runs, but has not joined within {}; see its log in {} there, and check "
                           "that it can reach {} and has the same key",
                           format_duration(kNodeJoinLimit), (config.state_dir / "logs").native(),
                           config.watchers.size() > 1 ? "the watchers"
                                                      : config.watchers.front().addresses.front().text())});
  }
  return troubles;
}

}  // namespace

Result<pb::Status> fetch_status(const Path& config_file, Duration limit) {
  return Session::open(config_file, limit)
      .and_then([&](const std::unique_ptr<Session>& session) {
        return session->call(status_request(), limit + kFirstContactLimit);
      })
      .map([](const pb::Reply& reply) { return reply.status(); });
}

Words joined_nodes(const pb::Status& status) {
  Words names;
  for (const pb::NodeView& node : status.nodes()) {
    if (std::ranges::any_of(node.paths(), &pb::PathView::up) && !is_away(node)) names.push_back(node.name());
  }
  return names;
}

HostMessages watcher_troubles(const pb::Status& status) {
  HostMessages troubles;
  for (const pb::WatcherView& watcher : status.watchers().all()) {
    if (watcher.state() == pb::WatcherView::LOST) {
      troubles.push_back({watcher.name(),
                          "the leader does not hear its watcher; check that it has the same key, and that "
                          "no firewall blocks the watchers' ports"});
    } else if (!watcher.trouble().empty()) {
      troubles.push_back({watcher.name(), "its watcher is not in order: " + watcher.trouble()});
    }
  }
  return troubles;
}

Result<Readiness> await_readiness(const Config& config, const Words& watchers, const Words& nodes,
                                  Duration leader_limit) {
  const auto session = Session::open(config.file, leader_limit);
  if (!session) return fail(session.error());
  bool has_reminded = false;
  for (TimePoint first_answer = kNever;; (*session)->loop().run_one(50ms)) {
    const auto reply = (*session)->call(status_request(), leader_limit + kFirstContactLimit);
    if (!reply) return fail(reply.error());
    first_answer = std::min(first_answer, boot_now());
    const Duration waited = boot_now() - first_answer;
    HostMessages troubles = watcher_troubles(reply->status());
    std::erase_if(troubles,
                  [&](const HostMessage& one) { return std::ranges::count(watchers, one.host) == 0; });
    if (!troubles.empty() && waited >= kJoinReminder && !has_reminded) {
      print_note(fmt::format("still waiting for {}: {}", troubles.front().host, troubles.front().text));
      has_reminded = true;
    }
    const HostMessages missing = missing_nodes(config, reply->status(), nodes);
    if ((!troubles.empty() && waited < kWatcherJoinLimit) || (!missing.empty() && waited < kNodeJoinLimit))
      continue;
    troubles.insert(troubles.end(), missing.begin(), missing.end());
    return Readiness{reply->status(), std::move(troubles)};
  }
}

}  // namespace sc
