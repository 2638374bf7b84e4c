// Implements `score why --trace`, which gathers the daemons' flight records into one file.
#include <fcntl.h>

#include <set>

#include "libbase/text/hostlist.hpp"
#include "libbase/text/job_id.hpp"
#include "libbase/time/clock.hpp"
#include "libcomm/proto/state_names.hpp"
#include "score/client/report.hpp"
#include "score/commands/commands.hpp"
#include "score/hosts/config_hosts.hpp"
#include "score/shell/host_messages.hpp"
#include "score/shell/remote_shell.hpp"
#include "score/why/evidence.hpp"

namespace sc {
namespace {

constexpr Duration kAnswerLimit = 3s;
// This shorter limit is for a node that the watcher does not hear from either.
constexpr Duration kGoneAnswerLimit = 500ms;
// This is divided among the nodes, so that a viewer can still open the trace of a thousand.
constexpr std::size_t kEntriesInAll = 250'000;
constexpr Duration kTraceAfterEnd = 10s;

// What the watcher knows. Without a watcher, it is empty and `runs` holds the error.
struct WatcherReport {
  std::map<std::string, pb::NodeView> nodes;
  std::optional<pb::JobView> job;
  std::string leader;
  Result<Runs> runs;
  WallTime now = wall_now();
};

Result<WatcherReport> ask_watcher(Session& session, const std::string& subject) {
  WatcherReport watcher;
  const auto status = session.call(status_request(), kAnswerLimit);
  if (!status) return WatcherReport{.runs = fail(status.error())};
  watcher.now = from_unix_ms(status->status().unix_ms());
  for (const auto& node : status->status().nodes()) watcher.nodes[node.name()] = node;
  for (const auto& one : status->status().watchers().all()) {
    if (one.state() == pb::WatcherView::LEADER) watcher.leader = one.name();
  }
  pb::Request request;
  request.mutable_get_flight_record();
  watcher.runs = session.call(request, kAnswerLimit).and_then([](const pb::Reply& reply) {
    return parse_runs(reply.flight_record());
  });
  if (const auto id = parse_job_id(subject)) {
    const auto reply = session.call(job_request(*id), kAnswerLimit);
    if (reply && reply->outcome() != pb::Reply::OK) return fail(Error{reply->message()});
    if (reply) watcher.job = reply->job();
  }
  return watcher;
}

std::vector<NodeToAsk> choose_nodes(const Config& config, const WatcherReport& watcher,
                                    const std::string& subject) {
  std::set<std::string> wanted;
  if (watcher.job) {
    for (const auto& attempt : watcher.job->attempts()) {
      for (const auto& row : attempt.plan()) wanted.insert(row.node());
    }
  } else if (config.find_node(subject) != nullptr) {
    wanted.insert(subject);
  }
  std::vector<NodeToAsk> nodes;
  for (const NodeConfig& node : config.nodes) {
    if (!wanted.empty() && !wanted.contains(node.name)) continue;
    const auto view = watcher.nodes.find(node.name);
    const bool is_gone = view != watcher.nodes.end() && is_away(view->second);
    nodes.push_back({node.name, is_gone ? kGoneAnswerLimit : kAnswerLimit});
  }
  return nodes;
}

class TraceSources {
 public:
  TraceSources(Session& session, const WatcherReport& watcher, const TraceLimits& limits)
      : session_(session), config_(session.config()), watcher_(watcher), trace_(limits) {}

  void add_watcher() {
    if (watcher_.runs) trace_.add_watcher(*watcher_.runs);
    if (config_.watchers.size() > 1) return add_other_watchers();
    if (watcher_.runs) return;
    read_records_on_hosts(
        {{"scwatch", shell_on(config_.remote_shell, watchers_host(config_)), config_.state_dir / "scwatch"}},
        [this](const std::string& name, const Result<Runs>& runs) {
          if (!runs) return note_missing(name, runs.error());
          note_read_from_host(name);
          trace_.add_watcher(*runs);
        });
  }

  void add_nodes(const std::vector<NodeToAsk>& nodes) {
    std::vector<RecordLocation> silent;
    ask_nodes_for_records(session_, nodes, [&](const std::string& name, const Result<Runs>& runs) {
      if (runs) return trace_.add_daemon(*runs, clock_offset(name));
      silent.push_back({name, shell_on(config_.remote_shell, *config_.find_node(name)),
                        config_.state_dir / ("scored-" + name)});
    });
    read_records_on_hosts(silent, [this](const std::string& name, const Result<Runs>& runs) {
      if (!runs) return note_missing(name, runs.error());
      note_read_from_host(name);
      trace_.add_daemon(*runs, clock_offset(name));
    });
  }

  // Adds the records of each scbcast on this host. It accepts no key holders, and no config says where it runs.
  void add_broadcasters_here() {
    std::vector<RecordLocation> places;
    for (const auto& name : list_folder(config_.state_dir)) {
      if (name.starts_with("scbcast-")) places.push_back({name, kShellHere, config_.state_dir / name});
    }
    read_records_on_hosts(places, [this](const std::string& name, const Result<Runs>& runs) {
      if (!runs) return note_missing(name, runs.error());
      trace_.add_daemon(*runs, {});
    });
  }

  int write(const Path& file) {
    if (watcher_.job) trace_.add_attempts(*watcher_.job, watcher_.now);
    print_host_notes(notes_);
    if (trace_.daemons() == 0)
      return report({"no flight record could be read, so there is no trace"}, kExitFailure);
    if (!trace_.unaligned().empty()) {
      print_note(fold_hostlist(trace_.unaligned()) +
                 ": placed by the host's own wall clock, for the watcher has no heartbeat to go by");
    }
    const auto written = open_file(file, O_WRONLY | O_CREAT | O_TRUNC).and_then([&](const Fd& fd) {
      return write_all(fd.get(), trace_.finish()).map_error([&](const Error& error) {
        return Error{fmt::format("cannot write {}: {}", file.native(), error.message)};
      });
    });
    if (!written) return report(written.error(), kExitFailure);
    print_note(fmt::format("wrote the records of {} to {}; open it in Perfetto (ui.perfetto.dev)",
                           count_of(trace_.daemons(), "daemon"), file.native()));
    return 0;
  }

 private:
  // After a takeover, the record that explains it is with a watcher that no longer leads.
  void add_other_watchers() {
    std::vector<RecordLocation> places;
    for (const WatcherConfig& other : config_.watchers) {
      if (watcher_.runs && other.name == watcher_.leader) continue;
      places.insert(has_address_here(other.addresses) ? places.begin() : places.end(),
                    {"scwatch@" + other.name, shell_on(config_.remote_shell, host_of(config_, other)),
                     config_.state_dir / "scwatch"});
    }
    const auto process_of = [](const Runs& runs) {
      return std::pair(runs.front().header.boot_id, runs.front().header.pid);
    };
    std::set<decltype(process_of({}))> added;
    if (watcher_.runs) added.insert(process_of(*watcher_.runs));
    read_records_on_hosts(places, [&](const std::string& name, const Result<Runs>& runs) {
      if (!runs) return note_missing(name, runs.error());
      // For a host that does not answer, this host's folder of the same name is read. So this host comes first.
      const bool is_new = added.insert(process_of(*runs)).second;
      if (!is_new) return note_missing(name, {"its host does not answer"});
      trace_.add_daemon(*runs, {});
    });
  }

  std::optional<Duration> clock_offset(const std::string& node) const {
    const auto view = watcher_.nodes.find(node);
    if (view == watcher_.nodes.end() || !view->second.has_clock_offset()) return {};
    return Duration(view->second.clock_offset());
  }

  void note_read_from_host(const std::string& name) {
    notes_.push_back({name, "the daemon does not answer, so its record was read from its host"});
  }

  void note_missing(const std::string& name, const Error& why) {
    notes_.push_back(
        {name, "the record is missing: " + replace_all(why.message, "scored-" + name, "scored-NODE")});
    trace_.add_missing(name, why.message);
  }

  Session& session_;
  const Config& config_;
  const WatcherReport& watcher_;
  TraceBuilder trace_;
  HostMessages notes_;
};

int trace_cluster(Session& session, const Path& file, const std::string& subject) {
  if (session.credentials().identity() != kAdminIdentity) {
    return report({"permission denied: a trace takes the cluster key; ask an admin, or use sudo"},
                  kExitFailure);
  }
  const auto watcher = ask_watcher(session, subject);
  if (!watcher) return report(watcher.error(), kExitFailure);
  session.release_watcher();
  const auto nodes = choose_nodes(session.config(), *watcher, subject);
  TraceLimits limits{.entries = kEntriesInAll / std::max<std::size_t>(nodes.size(), 1)};
  if (watcher->job && has_ended(watcher->job->state()))
    limits.until = from_unix_ms(watcher->job->ended_unix_ms() + kTraceAfterEnd / 1ms);
  TraceSources sources(session, *watcher, limits);
  sources.add_watcher();
  sources.add_nodes(nodes);
  sources.add_broadcasters_here();
  return sources.write(file);
}

}  // namespace

int write_trace(const Path& config, const Path& file, const std::string& subject) {
  return with_session(config, [&](Session& session) { return trace_cluster(session, file, subject); });
}

}  // namespace sc
