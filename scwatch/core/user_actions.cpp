#include "scwatch/core/user_actions.hpp"

#include <algorithm>
#include <ranges>

#include "libbase/text/hostlist.hpp"
#include "libbase/text/signals.hpp"
#include "libcomm/proto/state_names.hpp"
#include "scwatch/core/cluster_stop.hpp"
#include "scwatch/core/job_stop.hpp"
#include "scwatch/core/launch.hpp"
#include "scwatch/core/link_gate.hpp"
#include "scwatch/core/links.hpp"
#include "scwatch/core/placement.hpp"
#include "scwatch/core/scheduler.hpp"

namespace sc {
namespace {

using Verb = pb::Request::ControlJob;

constexpr std::size_t kMaxActiveJobs = 16'384;
constexpr std::size_t kMaxQueueBytes = 512 * kMiB;
constexpr std::size_t kMaxSpecBytes = 4 * kMiB;
constexpr int kKeptSignals = 16;

std::string who(const pb::Request& request) {
  return request.who().empty() ? "a user" : printable(request.who(), 100);
}
pb::Reply done(std::string message) { return make_reply(pb::Reply::OK, std::move(message)); }
pb::Reply failed(std::string message) { return make_reply(pb::Reply::FAILED, std::move(message)); }
pb::Reply bad_request(const Error& error) { return make_reply(pb::Reply::BAD_REQUEST, error.message); }

Result<> check_names(Cluster& cluster, const google::protobuf::RepeatedPtrField<std::string>& names) {
  std::set<std::string_view> seen;
  for (const auto& name : names) {
    const Node* node = cluster.find_node(name);
    if (node != nullptr && node->configured) {
      if (!seen.insert(name).second) return fail("the node {} is named twice", name);
      continue;
    }
    Words known;
    for (const auto& config : cluster.config.nodes) known.push_back(config.name);
    return fail("there is no node {}; the nodes are {}", printable(name, 100),
                printable(fold_hostlist(known), 500));
  }
  return {};
}

Result<pb::JobSpec> complete_spec(Cluster& cluster, pb::JobSpec spec) {
  if (spec.argv().empty()) return fail("the job has no command");
  if (spec.ByteSizeLong() > kMaxSpecBytes)
    return fail("the command and environment are over {}; pass large data in a file",
                format_size(kMaxSpecBytes));
  if (!is_signal(spec.stop_signal())) return fail("the stop signal {} does not exist", spec.stop_signal());
  for (const std::int64_t length :
       {spec.stop_grace(), spec.patience(), spec.time_limit(), spec.hang_timeout(), spec.startup_timeout()}) {
    if (length < 0 || Duration(length) > std::chrono::days(3650)) return fail("a duration is out of range");
  }
  if (const auto known = check_names(cluster, spec.node_list()); !known) return fail(known.error());
  const auto shape = complete_shape({spec.ranks(), spec.nodes(), spec.ranks_per_node()},
                                    static_cast<std::uint32_t>(spec.node_list_size()));
  if (!shape) return fail(shape.error());
  spec.set_ranks(shape->ranks);
  spec.set_nodes(shape->nodes);
  return spec;
}

Result<Job> draft_job(Cluster& cluster, const pb::JobSpec& asked) {
  return complete_spec(cluster, asked).and_then([&](pb::JobSpec spec) {
    Job draft;
    draft.spec = std::move(spec);
    return check_fits(cluster, draft).map([&] { return std::move(draft); });
  });
}

Result<> check_room(const Cluster& cluster, const Job& draft) {
  constexpr const char* kAdvice = "wait for some to end, or cancel some";
  if (cluster.jobs.size() >= kMaxActiveJobs)
    return fail("the queue is full, with {} jobs; {}", kMaxActiveJobs, kAdvice);
  if (cluster.spec_bytes + memory_for(draft.spec) <= kMaxQueueBytes) return {};
  return fail("the queue is full: the commands and environments of its {} would take over {}; {}",
              count_of(cluster.jobs.size() + 1, "job"), format_size(kMaxQueueBytes), kAdvice);
}

const pb::JobRecord* find_submitted(const Cluster& cluster, std::uint64_t request) {
  if (const auto active = cluster.jobs_by_request.find(request); active != cluster.jobs_by_request.end())
    return cluster.find_record(active->second);
  const auto ended = std::ranges::find(cluster.ended_jobs, request, &pb::JobRecord::submit_request);
  return ended == cluster.ended_jobs.end() ? nullptr : &*ended;
}

pb::Reply accepted(const pb::JobRecord& record) {
  pb::Reply reply;
  *reply.mutable_job() = record.view();
  return reply;
}

pb::Reply signal_job(Cluster& cluster, Job& job, const pb::Request& request) {
  const int number = request.control_job().signal();
  if (!is_signal(number)) return bad_request({fmt::format("the signal {} does not exist", number)});
  if (!job.is_placed())
    return failed(fmt::format("job {} is queued, and has no ranks to signal", raw(job.id())));
  auto& requests = *job.record.mutable_signal_requests();
  auto& signals = *job.record.mutable_signals();
  if (std::ranges::find(requests, request.id()) == requests.end()) {
    if (requests.size() == kKeptSignals) requests.erase(requests.begin());
    requests.Add(request.id());
    const std::uint32_t serial = signals.empty() ? 1 : signals.rbegin()->serial() + 1;
    if (signals.size() == kKeptSignals) signals.erase(signals.begin());
    pb::Signal& signal = *signals.Add();
    signal.set_serial(serial);
    signal.set_number(number);
    cluster.log(Level::kInfo, {},
                fmt::format("job {}: sending {} to its ranks, as {} asked", raw(job.id()), signal_name(number),
                            who(request)));
    cluster.save(job);
  }
  return done(fmt::format("sent {} to job {}{}", signal_name(number), raw(job.id()),
                          job.state() == pb::PAUSED ? "; its ranks get it when it resumes" : ""));
}

pb::Reply pause_job(Cluster& cluster, Job& job, const pb::Request& request) {
  if (job.state() != pb::RUNNING && job.state() != pb::PAUSED) {
    return failed(
        fmt::format("job {} is {}; only a running job can be paused", raw(job.id()), name_of(job.state())));
  }
  job.record.set_paused_by(who(request));
  cluster.save(job);
  return done(fmt::format("job {} is paused", raw(job.id())));
}

pb::Reply resume_job(Cluster& cluster, Job& job) {
  if (!job.record.has_paused_by() && job.state() == pb::PAUSED) {
    return failed(fmt::format("job {} cannot resume yet: {}", raw(job.id()), job.record.view().reason()));
  }
  job.record.clear_paused_by();
  cluster.save(job);
  return done(fmt::format("job {} may run", raw(job.id())));
}

void undrain(Cluster& cluster, Node& node, const pb::Request& request) {
  node.fence = {.running = node.fence.running};
  accept_wiring(cluster, node);
  if (!node.record.has_drained() && node.record.quarantine().empty() && !node.is_unstable()) return;
  end_instability(cluster, node);
  node.record.clear_drained();
  node.record.clear_quarantine();
  cluster.add_event("node.undrained", Level::kInfo, node.name(),
                    fmt::format("{} may take work again, as {} asked", node.name(), who(request)));
}

}  // namespace

pb::Reply make_reply(pb::Reply::Outcome outcome, std::string message) {
  pb::Reply reply;
  reply.set_outcome(outcome);
  reply.set_message(std::move(message));
  return reply;
}

pb::Reply no_such_job(const Cluster& cluster, std::uint64_t id) {
  if (id == 0 || id > cluster.record.last_job())
    return failed(fmt::format("there is no job {}; `score status` lists the jobs", id));
  return failed(fmt::format("job {} has ended, and only the last {} such jobs are remembered", id, kKeptJobs));
}

pb::Reply submit_job(Cluster& cluster, const pb::Request& request) {
  if (const auto* earlier = find_submitted(cluster, request.id())) return accepted(*earlier);
  if (!cluster.store_trouble.empty())
    return failed("the watcher cannot store a new job: " + cluster.store_trouble);
  if (cluster.shut_down || (cluster.record.has_stopping() && !cluster.record.stopping().restart())) {
    return failed("the cluster is shutting down");
  }
  auto draft = draft_job(cluster, request.submit());
  if (!draft) return bad_request(draft.error());
  if (const auto room = check_room(cluster, *draft); !room) return failed(room.error().message);

  cluster.record.set_last_job(cluster.record.last_job() + 1);
  const JobId id{cluster.record.last_job()};
  draft->record.mutable_view()->set_id(raw(id));
  draft->record.set_submit_request(request.id());
  Job& job = cluster.add_job(std::move(*draft));
  pb::JobView& view = *job.record.mutable_view();
  view.set_name(
      (job.spec.name().empty() ? Path(job.spec.argv(0)).filename().native() : job.spec.name()).substr(0, 200));
  view.set_user(job.spec.user().name());
  view.set_submitted_unix_ms(to_unix_ms(cluster.now.wall));
  cluster.unsaved.specs.insert(id);
  cluster.save(job);
  cluster.log(Level::kInfo, {},
              fmt::format(R"(job {} ("{}") was submitted by {})", raw(id), view.name(), who(request)));
  return accepted(job.record);
}

pb::Reply dry_run(Cluster& cluster, const pb::JobSpec& spec) {
  auto job = draft_job(cluster, spec);
  if (!job) return bad_request(job.error());
  const auto [layout, wait] = preview(cluster, *job);
  pb::Attempt& attempt = *job->record.mutable_view()->add_attempts();
  attempt.set_number(1);
  for (const Place& place : layout) attempt.add_plan()->set_node(std::string(place.node));
  pb::Reply reply;
  for (int position = 0; const Place& place : layout) {
    pb::Launch& launch = *reply.add_launches() = make_launch(cluster, *job, position++);
    launch.clear_ranks_per_node();
    launch.clear_first_ranks();
    launch.add_first_ranks(0);
    launch.add_ranks_per_node(place.ranks);
  }
  Words warnings = job->network.value_or(JobNetwork()).warnings;
  if (!wait.empty()) warnings.push_back("the job would wait: " + wait);
  reply.set_message(join(warnings, "\n"));
  return reply;
}

pb::Reply control_job(Cluster& cluster, const pb::Request& request) {
  const std::uint64_t id = request.control_job().job();
  const auto verb = request.control_job().verb();
  const bool cancels = verb == Verb::CANCEL || verb == Verb::KILL;
  Job* job = cluster.find_job(JobId{id});
  if (job == nullptr) {
    const auto* record = cluster.find_record(JobId{id});
    if (record == nullptr) return no_such_job(cluster, id);
    return make_reply(cancels ? pb::Reply::OK : pb::Reply::FAILED,
                      fmt::format("job {} has already ended ({})", id, name_of(record->view().state())));
  }
  if (cancels) {
    cancel_job(cluster, *job, who(request) + " cancelled it", verb == Verb::KILL);
    return done(fmt::format("job {} is being cancelled", id));
  }
  if (verb == Verb::SIGNAL) return signal_job(cluster, *job, request);
  if (verb == Verb::PAUSE) return pause_job(cluster, *job, request);
  if (verb == Verb::RESUME) return resume_job(cluster, *job);
  return bad_request({"the watcher does not know this action; upgrade scwatch"});
}

pb::Reply drain_nodes(Cluster& cluster, const pb::Request& request) {
  const auto& drain = request.drain();
  if (const auto known = check_names(cluster, drain.nodes()); !known) return bad_request(known.error());
  const std::string reason = drain.reason().substr(0, 1000);
  for (const auto& name : drain.nodes()) {
    Node& node = cluster.node(name);
    if (!drain.has_reason()) {
      undrain(cluster, node, request);
    } else if (!node.record.has_drained() || node.record.drained() != reason) {
      node.record.set_drained(reason);
      cluster.add_event("node.drained", Level::kInfo, name,
                        fmt::format("{} was drained by {}: {}", name, who(request), reason));
    }
    cluster.save(node);
  }
  return done(fmt::format("{} {}", fold_hostlist({drain.nodes().begin(), drain.nodes().end()}),
                          drain.has_reason() ? "will take no new work; running jobs go on" : "may take work"));
}

std::optional<pb::Reply> stop_cluster(Cluster& cluster, const pb::Request& request) {
  if (request.id() == cluster.record.last_stop_request() || request.id() == cluster.record.stopping().request())
    return {};
  if (cluster.record.has_stopping()) {
    return failed(fmt::format("the cluster is already {}, as {}",
                              cluster.record.stopping().restart() ? "restarting" : "shutting down",
                              cluster.record.stopping().reason()));
  }
  if (!cluster.jobs.empty() && !request.stop_cluster().confirmed()) {
    return make_reply(pb::Reply::NEEDS_CONFIRMATION,
                      fmt::format("this stops {}", count_of(cluster.jobs.size(), "running or queued job")));
  }
  pb::ClusterStop stop;
  stop.set_restart(request.stop_cluster().restart());
  stop.set_reason(who(request) + " asked");
  stop.set_request(request.id());
  begin_cluster_stop(cluster, std::move(stop));
  return {};
}

}  // namespace sc
