#include "score/why/trace.hpp"

#include <fcntl.h>

#include <set>

#include "libbase/text/hostlist.hpp"
#include "libbase/time/clock.hpp"
#include "libcomm/proto/state_names.hpp"
#include "score/client/job_follower.hpp"
#include "score/client/report.hpp"
#include "score/remote/host_shells.hpp"
#include "score/remote/remote_shell.hpp"
#include "score/remote/watchers_host.hpp"
#include "score/why/fetch_records.hpp"

namespace sc {
namespace {

constexpr Duration kAnswerLimit = 3s;
// For a node that the watcher does not hear from either.
constexpr Duration kGoneAnswerLimit = 500ms;
// Shared among the nodes, so that a viewer can still open the trace of a thousand.
constexpr std::size_t kEntriesInAll = 250'000;
constexpr Duration kAftermath = 10s;

// What the watcher says, if it is there.
struct Briefing {
  std::map<std::string, pb::NodeView> nodes;
  std::optional<pb::JobView> job;
  Result<Runs> runs;
  WallTime now = wall_now();
};

Result<Briefing> ask_watcher(Session& session, const std::string& subject) {
  Briefing briefing;
  pb::Request request;
  request.mutable_get_status();
  const auto status = session.call(request, kAnswerLimit);
  if (!status) return Briefing{.runs = fail(status.error())};
  briefing.now = from_unix_ms(status->status().unix_ms());
  for (const auto& node : status->status().nodes()) briefing.nodes[node.name()] = node;
  request.mutable_get_flight_record();
  briefing.runs = session.call(request, kAnswerLimit).and_then([](const pb::Reply& reply) {
    return parse_runs(reply.flight_record());
  });
  if (const auto id = parse_number<std::uint64_t>(subject)) {
    const auto reply = session.call(job_request(JobId{*id}), kAnswerLimit);
    if (reply && reply->outcome() != pb::Reply::OK) return fail(Error{reply->message()});
    if (reply) briefing.job = reply->job();
  }
  return briefing;
}

std::vector<NodeToAsk> choose_nodes(const Config& config, const Briefing& briefing,
                                    const std::string& subject) {
  std::set<std::string> wanted;
  if (briefing.job) {
    for (const auto& attempt : briefing.job->attempts()) {
      for (const auto& share : attempt.plan()) wanted.insert(share.node());
    }
  } else if (config.find_node(subject) != nullptr) {
    wanted.insert(subject);
  }
  std::vector<NodeToAsk> nodes;
  for (const NodeConfig& node : config.nodes) {
    if (!wanted.empty() && !wanted.contains(node.name)) continue;
    const auto view = briefing.nodes.find(node.name);
    const bool is_gone = view != briefing.nodes.end() &&
                         (view->second.state() == pb::LOST || view->second.state() == pb::ABSENT);
    nodes.push_back({&node, is_gone ? kGoneAnswerLimit : kAnswerLimit});
  }
  return nodes;
}

class Collector {
 public:
  Collector(Session& session, const Briefing& briefing, const TraceLimits& limits)
      : session_(session), config_(session.config()), briefing_(briefing), trace_(limits) {}

  void add_watcher() {
    if (briefing_.runs) return trace_.add_watcher(*briefing_.runs);
    read_records_on_hosts(
        {{"scwatch", shell_on(config_.remote_shell, watchers_host(config_)), config_.state_dir / "scwatch"}},
        [this](const std::string& name, const Result<Runs>& runs) {
          if (note_reading(name, runs)) trace_.add_watcher(*runs);
        });
  }

  void add_nodes(const std::vector<NodeToAsk>& nodes) {
    std::vector<RecordPlace> silent;
    ask_nodes_for_records(session_, nodes, [&](const std::string& name, const Result<Runs>& runs) {
      if (runs) return trace_.add_daemon(*runs, clock_offset(name));
      silent.push_back({name, shell_on(config_.remote_shell, *config_.find_node(name)),
                        config_.state_dir / ("scored-" + name)});
    });
    read_records_on_hosts(silent, [this](const std::string& name, const Result<Runs>& runs) {
      if (note_reading(name, runs)) trace_.add_daemon(*runs, clock_offset(name));
    });
  }

  // They accept no key holders, and no config says where they run.
  void add_broadcasters_here() {
    std::vector<RecordPlace> places;
    for (const auto& name : list_folder(config_.state_dir)) {
      if (name.starts_with("scbcast-")) places.push_back({name, kShellHere, config_.state_dir / name});
    }
    read_records_on_hosts(places, [this](const std::string& name, const Result<Runs>& runs) {
      runs ? trace_.add_daemon(*runs, {}) : note_missing(name, runs.error());
    });
  }

  int write(const Path& file) {
    if (briefing_.job) trace_.add_attempts(*briefing_.job, briefing_.now);
    print_troubles(notes_);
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
  std::optional<Duration> clock_offset(const std::string& node) const {
    const auto view = briefing_.nodes.find(node);
    if (view == briefing_.nodes.end() || !view->second.has_clock_offset()) return {};
    return Duration(view->second.clock_offset());
  }

  bool note_reading(const std::string& name, const Result<Runs>& runs) {
    if (runs) notes_.emplace_back(name, "the daemon does not answer, so its record was read from its host");
    if (!runs) note_missing(name, runs.error());
    return runs.has_value();
  }

  void note_missing(const std::string& name, const Error& why) {
    notes_.emplace_back(name,
                        "the record is missing: " + replace_all(why.message, "scored-" + name, "scored-NODE"));
    trace_.add_missing(name, why.message);
  }

  Session& session_;
  const Config& config_;
  const Briefing& briefing_;
  TraceBuilder trace_;
  Troubles notes_;
};

int trace_cluster(Session& session, const Path& file, const std::string& subject) {
  if (session.credentials().identity() != kAdminIdentity) {
    return report({"permission denied: a trace takes the cluster key; ask an admin, or use sudo"},
                  kExitFailure);
  }
  const auto briefing = ask_watcher(session, subject);
  if (!briefing) return report(briefing.error(), kExitFailure);
  session.release_watcher();
  const auto nodes = choose_nodes(session.config(), *briefing, subject);
  TraceLimits limits{.entries = kEntriesInAll / std::max<std::size_t>(nodes.size(), 1)};
  if (briefing->job && has_ended(briefing->job->state()))
    limits.until = from_unix_ms(briefing->job->ended_unix_ms() + kAftermath / 1ms);
  Collector collector(session, *briefing, limits);
  collector.add_watcher();
  collector.add_nodes(nodes);
  collector.add_broadcasters_here();
  return collector.write(file);
}

}  // namespace

int write_trace(const Path& config, const Path& file, const std::string& subject) {
  return with_session(config, [&](Session& session) { return trace_cluster(session, file, subject); });
}

}  // namespace sc
