#include "score/local/local_cluster.hpp"

#include <poll.h>
#include <sys/socket.h>

#include <cstdlib>

#include "libbase/os/process.hpp"
#include "libbase/text/hostlist.hpp"
#include "libbase/text/signals.hpp"
#include "libbase/time/clock.hpp"
#include "score/client/report.hpp"
#include "score/local/local_config.hpp"
#include "score/local/ports.hpp"

namespace sc {
namespace {

// A node gets this long to stop, beyond its ranks' grace.
constexpr Duration kStopMargin = 5s;

Result<Path> make_temporary_folder() {
  const Path given = environment_value("TMPDIR");
  const Path parent = given.is_absolute() ? given : "/tmp";
  std::string name = parent / "score-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) {
    return fail("cannot make a folder in {}: {}; set TMPDIR to one that you may write", parent.native(),
                errno_text(errno));
  }
  return name;
}

void print_log(const Path& log) {
  const std::string text = read_file(log).value_or("");
  for (const auto line : split(text, '\n')) {
    if (!line.empty()) (void)write_all(STDERR_FILENO, fmt::format("  {}\n", printable(line)));
  }
}

}  // namespace

Result<LocalCluster> LocalCluster::prepare(const LocalOptions& options) {
  const auto folder = make_temporary_folder();
  if (!folder) return fail(folder.error());
  LocalCluster cluster;
  cluster.setup_ = {.folder = *folder, .stop_limit = options.time_to_stop + kStopMargin};
  if (options.has_watcher) cluster.add_daemon("scwatch", "", options.verbose);
  for (const auto& node : options.nodes) cluster.add_daemon("scored", node, options.verbose);
  if (options.before_fork) options.before_fork(cluster.config_file());
  auto supervisor = start_supervisor(cluster.setup_);
  if (!supervisor) {
    remove_tree(*folder);
    return fail(supervisor.error());
  }
  cluster.supervisor_ = std::move(*supervisor);
  return cluster;
}

Result<> LocalCluster::start(std::string_view config) {
  return replace_file(config_file(), config).and_then([&] {
    return tell_supervisor({SupervisorRequest::Kind::kStartDaemons});
  });
}

Result<> LocalCluster::start_alone(std::uint32_t slots) {
  std::vector<std::uint16_t> ports;
  while (ports.size() < setup_.daemons.size()) {
    auto bound = bind_everywhere(0);
    if (!bound) return fail(bound.error());
    ports.push_back(port_of(reserved_ports_.emplace_back(std::move(*bound))));
  }
  return ClusterKey::generate(key_file()).and_then([&] {
    return start(local_config(ports.front(), {ports.begin() + 1, ports.end()}, slots));
  });
}

void LocalCluster::track_shell(pid_t shell) const {
  (void)tell_supervisor({SupervisorRequest::Kind::kTrackShell, shell});
}

Result<> LocalCluster::tell_supervisor(const SupervisorRequest& request) const {
  if (send(supervisor_.get(), &request, sizeof request, MSG_NOSIGNAL) < 0)
    return fail_errno("the private cluster's supervisor has gone");
  return {};
}

Result<> LocalCluster::check_daemons() const {
  DaemonExit exit;
  if (recv(supervisor_.get(), &exit, sizeof exit, MSG_DONTWAIT) > 0) return fail(describe(exit));
  return {};
}

void LocalCluster::add_daemon(std::string_view program, const std::string& node, bool verbose) {
  LocalDaemon daemon{.title = std::string(program),
                     .argv = {sibling_program(program), "-c", config_file()},
                     .is_watcher = node.empty()};
  if (!node.empty()) {
    daemon.title += " " + node;
    daemon.argv.insert(daemon.argv.end(), {"--name", node});
  }
  if (!verbose) {
    daemon.log = setup_.folder / fmt::format("{}.log", node.empty() ? program : std::string_view(node));
    daemon.argv.insert(daemon.argv.end(), {"--log", daemon.log});
  }
  setup_.daemons.push_back(std::move(daemon));
}

int LocalCluster::serve(Session& session, const std::function<int()>& job) {
  FdWatch link(session.loop(), duplicate(supervisor_.get()));
  watch_daemons(session, link);
  if (const auto ready = wait_for_nodes(session); !ready) {
    print_note(ready.error().message);
    print_log(failed_log_);
    return kExitRuntime;
  }
  up_ = true;
  return job();
}

Result<> LocalCluster::wait_for_nodes(Session& session) {
  Words missing;
  Timer deadline(session.loop());
  deadline.after(kLocalStartLimit, [&] {
    session.give_up({fmt::format("{} of the private cluster did not come up within {}; -v shows the logs",
                                 fold_hostlist(missing), format_duration(kLocalStartLimit))});
  });
  for (;;) {
    const auto reply = session.call(status_request());
    if (!reply) return fail(reply.error());
    missing.clear();
    for (const auto& node : reply->status().nodes()) {
      if (is_away(node)) missing.push_back(node.name());
    }
    if (missing.empty()) return {};
    const auto changed = session.call(events_request(reply->status().last_event(), true));
    if (!changed) return fail(changed.error());
  }
}

void LocalCluster::watch_daemons(Session& session, FdWatch& link) {
  link.when_readable([this, &session, &link] {
    DaemonExit exit;
    ssize_t count = 0;
    while ((count = read(link.fd(), &exit, sizeof exit)) > 0) on_exit(session, exit);
    if (count < 0 && errno == EAGAIN) watch_daemons(session, link);
  });
}

void LocalCluster::on_exit(Session& session, const DaemonExit& exit) {
  // Once the cluster is up, the watcher handles a node's death. Daemon 0 is the watcher itself.
  if (up_ && exit.daemon != 0) return;
  if (failed_log_.empty()) failed_log_ = setup_.daemons.at(exit.daemon).log;
  session.give_up(describe(exit));
}

Error LocalCluster::describe(const DaemonExit& exit) const {
  const LocalDaemon& daemon = setup_.daemons.at(exit.daemon);
  if (exit.spawn_errno != 0) {
    return {fmt::format("cannot run {}: {}; it belongs beside {}, or on PATH", daemon.argv.front(),
                        errno_text(exit.spawn_errno), own_program().native())};
  }
  return {fmt::format("the private cluster's {} {}", daemon.title, describe_exit(exit.wait_status))};
}

void LocalCluster::stop() {
  shutdown(supervisor_.get(), SHUT_WR);
  const TimePoint deadline = boot_now() + cleanup_limit(setup_);
  // With no events asked for, only the supervisor's exit wakes the poll.
  pollfd ended{supervisor_.get(), 0, 0};
  while (ended.revents == 0 && boot_now() < deadline) poll(&ended, 1, 100);
}

}  // namespace sc
