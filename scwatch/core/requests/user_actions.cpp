#include "scwatch/core/requests/user_actions.hpp"

#include "libbase/text/hostlist.hpp"
#include "libcomm/job/part_names.hpp"
#include "scwatch/core/jobs/launch.hpp"
#include "scwatch/core/jobs/trouble_spots.hpp"
#include "scwatch/core/links/job_addresses.hpp"
#include "scwatch/core/links/job_network.hpp"
#include "scwatch/core/recovery/unconfirmed.hpp"
#include "scwatch/core/requests/replies.hpp"
#include "scwatch/core/requests/spec_check.hpp"

namespace sc {
namespace {

// A dry run shows each node's addresses of the others, which for more nodes would not fit in a reply.
constexpr int kMaxNodesWithAddresses = 64;

pb::Reply accepted(const pb::JobRecord& record) {
  pb::Reply reply;
  *reply.mutable_job() = record.view();
  return reply;
}

}  // namespace

Result<> UserActions::check_names(const google::protobuf::RepeatedPtrField<std::string>& names) const {
  std::set<std::string_view> seen;
  for (const auto& name : names) {
    if (nodes_.find_configured(name) == nullptr) {
      Words known;
      for (const auto& config : context_.config.nodes) known.push_back(config.name);
      return fail("there is no node {}; the nodes are {}", printable(name, 100),
                  printable(fold_hostlist(known), 500));
    }
    if (seen.contains(name)) return fail("the node {} is named twice", name);
    seen.insert(name);
  }
  return {};
}

// Checks a spec from a user, and fills in the numbers of ranks and nodes.
Result<pb::JobSpec> UserActions::complete_spec(pb::JobSpec spec) const {
  if (const auto known = check_names(spec.node_list()); !known) return fail(known.error());
  if (const auto known = check_names(spec.folders().sent().holders()); !known) return fail(known.error());
  for (const pb::JobRole& role : spec.roles()) {
    if (const auto known = check_names(role.options().node_list()); !known)
      return fail("the role {} cannot be placed: {}", printable(role.name(), 100), known.error().message);
  }
  auto checked = check_spec(std::move(spec), capacity_);
  for (const std::uint64_t earlier : checked ? checked->after() : pb::JobSpec::default_instance().after()) {
    if (jobs_.find_record(JobId{earlier}) == nullptr)
      return fail("the job cannot run after another: {}",
                  describe_missing_job(context_, jobs_, JobId{earlier}));
  }
  return checked;
}

pb::Reply UserActions::submit(const pb::Request& request) {
  if (const auto* earlier = jobs_.find_submitted_by(request.id())) return accepted(*earlier);
  const Journal& journal = context_.journal;
  if (!journal.trouble().empty()) return failed("the watcher cannot store a new job: " + journal.trouble());
  if (stopper_.has_shut_down() || (stopper_.is_under_way() && !journal.decided().stopping().restart()))
    return failed("the cluster is shutting down");
  auto spec = complete_spec(request.submit());
  if (!spec) return bad_request(spec.error().message);
  const auto job = jobs_.submit(std::move(*spec), request.id());
  if (!job) return failed(job.error().message);
  const pb::JobRecord& record = (*job)->record();
  context_.log(Level::kInfo, {},
               fmt::format(R"(job {} ("{}") was submitted by {})", record.view().id(), record.view().name(),
                           who(request)));
  return accepted(record);
}

pb::Reply UserActions::dry_run(const pb::JobSpec& asked) {
  const auto spec = complete_spec(asked);
  if (!spec) return bad_request(spec.error().message);
  const auto [layout, wait] = capacity_.preview(*spec);
  const pb::Attempt planned = capacity_.plan(*spec, layout, !wait.empty());
  const std::vector<const Node*> members = nodes_.in_plan_of(planned);
  auto [network, warnings] = plan_job_network(ports_, members);
  if (!wait.empty()) warnings.push_back("the job would wait: " + wait);
  pb::Reply reply = done(join(warnings, "\n"));
  for (int row = 0; row < planned.plan_size(); ++row) {
    pb::Launch& launch = *reply.add_launches();
    launch = preview_launch(context_.config, *spec, planned.plan(row), network.members(row));
    if (has_roles(*spec) && planned.plan_size() <= kMaxNodesWithAddresses)
      add_addresses(ports_, {*spec, planned, network, members}, row, launch);
  }
  return reply;
}

pb::Reply UserActions::declare_dead(const pb::Request& request) {
  // If a job waits for a host that has lost its name, the word is about that host, and not about the node.
  google::protobuf::RepeatedPtrField<std::string> present;
  for (const auto& name : request.drain().nodes()) {
    if (rows_on_former_host(jobs_, name).empty()) *present.Add() = name;
  }
  if (const auto known = check_names(present); !known) return bad_request(known.error().message);
  for (const auto& name : present) {
    if (!nodes_.at(name).health().is_steady()) continue;
    return failed(
        fmt::format("{} is not dead, for it answered within the last {}; switch it off, or leave out --dead",
                    name, format_duration(context_.timeout() / 2)));
  }
  for (const auto& name : request.drain().nodes()) {
    for (const auto& [job, row] : rows_on_former_host(jobs_, name))
      job->confirm_gone(row, who(request) + " says that its former host is off");
  }
  for (const auto& name : present) {
    nodes_.at(name).drain(request.drain().reason().substr(0, 1000), who(request));
    nodes_.at(name).declare_dead();
  }
  const Words names(request.drain().nodes().begin(), request.drain().nodes().end());
  return done(fmt::format("no job waits for its ranks on {} any more{}", fold_hostlist(names),
                          present.empty() ? "" : "; a drained node takes no work until `score undrain`"));
}

pb::Reply UserActions::drain(const pb::Request& request) {
  const auto& asked = request.drain();
  if (asked.dead()) return declare_dead(request);
  if (const auto known = check_names(asked.nodes()); !known) return bad_request(known.error().message);
  // Jobs hold GPUs by number, and the numbers shift when a node does without one that is missing.
  for (const auto& [gpu, job] : capacity_.gpu_holders()) {
    const Node& node = nodes_.at(gpu.first);
    const bool is_undrained = !asked.has_reason() && std::ranges::count(asked.nodes(), node.name()) > 0;
    if (is_undrained && node.record().devices().has_reduced())
      return failed(fmt::format("job {} holds a GPU on {}, where another is missing; let it end, or cancel it",
                                job, node.name()));
  }
  for (const auto& name : asked.nodes()) {
    Node& node = nodes_.at(name);
    if (asked.has_reason()) {
      node.drain(asked.reason().substr(0, 1000), who(request));
    } else {
      ports_.accept_wiring(node);
      node.undrain(who(request));
      for (Job& job : jobs_.active())
        job.forget_trouble_spots([&](const pb::TroubleSpot& spot) { return involves(spot, name); });
    }
  }
  return done(fmt::format("{} {}", fold_hostlist({asked.nodes().begin(), asked.nodes().end()}),
                          asked.has_reason() ? "will take no new work; running jobs go on" : "may take work"));
}

std::optional<pb::Reply> UserActions::stop_cluster(const pb::Request& request) {
  const pb::ClusterRecord& cluster = context_.journal.decided();
  const bool is_retry =
      request.id() == cluster.last_stop_request() || request.id() == cluster.stopping().request();
  if (is_retry) return {};
  if (cluster.has_stopping()) {
    return failed(fmt::format("the cluster is already {}, as {}",
                              cluster.stopping().restart() ? "restarting" : "shutting down",
                              cluster.stopping().reason()));
  }
  if (!jobs_.active().empty() && !request.stop_cluster().confirmed()) {
    return make_reply(pb::Reply::NEEDS_CONFIRMATION,
                      fmt::format("this stops {}", count_of(jobs_.active().size(), "running or queued job")));
  }
  pb::ClusterStop stop;
  stop.set_restart(request.stop_cluster().restart());
  stop.set_reason(who(request) + " asked");
  stop.set_request(request.id());
  stopper_.begin(std::move(stop));
  return {};
}

}  // namespace sc
