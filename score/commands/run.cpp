// Implements `score run`: chooses the cluster, starts a private one if need be, and submits the job.
#include <fcntl.h>

#include <algorithm>
#include <thread>

#include "libbase/os/process.hpp"
#include "libbase/time/clock.hpp"
#include "libcomm/job/roles.hpp"
#include "score/client/report.hpp"
#include "score/commands/commands.hpp"
#include "score/folders/kept_paths.hpp"
#include "score/folders/run_folders.hpp"
#include "score/hosts/job_fit.hpp"
#include "score/hosts/slurm.hpp"
#include "score/local/local_cluster.hpp"
#include "score/local/local_config.hpp"
#include "score/remote/remote_nodes.hpp"
#include "score/run/attached_job.hpp"
#include "score/run/caller_context.hpp"
#include "score/run/container_options.hpp"
#include "score/run/dry_run.hpp"
#include "score/run/job_from_file.hpp"
#include "score/run/launch_target.hpp"
#include "score/run/output_file.hpp"
#include "score/run/warm_check.hpp"
#include "score/shell/remote_shell.hpp"
#include "score/terminal/raw_terminal.hpp"

namespace sc {
namespace {

void unset_variable(pb::JobSpec& spec, std::string_view name) {
  const std::string prefix = fmt::format("{}=", name);
  auto& entries = *spec.mutable_environment();
  const auto named = [&](const std::string& entry) { return entry.starts_with(prefix); };
  entries.erase(std::ranges::remove_if(entries, named).begin(), entries.end());
}

int run_detached(Session& session, RunOptions& options) {
  pb::JobSpec& spec = options.job;
  Result<OutputFile> file;
  if (options.output)
    file = prepare_for_output_writer().and_then([&] { return open_output_file(*options.output); });
  if (!file) return report(file.error(), kExitUsage);
  spec.set_collected(options.output.has_value());
  if (const auto prepared = prepare_folders(session, options.sent, spec); !prepared)
    return report(prepared.error(), kExitRuntime);
  const auto reply = session.call(submit_request(spec));
  if (const int code = check_reply(reply, kExitRuntime); code != 0) return code;
  const auto started =
      options.output ? start_output_writer(session, reply->job(), *file, options.label) : Result<>();
  if (started) return print_result(fmt::format("{}\n", reply->job().id()));
  (void)session.call(control_request(JobId{reply->job().id()}, pb::Request::ControlJob::CANCEL));
  return report({"the job was cancelled, as nothing can write its --output: " + started.error().message},
                kExitRuntime);
}

Result<> redirect_output(Session& session, const RunOptions& options) {
  if (!options.output) return {};
  return open_output_file(*options.output).map([&](OutputFile file) {
    session.console().redirect(std::move(file.fd));
  });
}

struct AttachedOutcome {
  int exit_code = 0;
  bool is_abandoned = false;  // The user asked to leave without waiting for the job.
};

AttachedOutcome run_attached(Session& session, RunOptions& options, bool on_lasting_cluster) {
  if (const auto redirected = redirect_output(session, options); !redirected)
    return {report(redirected.error(), kExitUsage)};
  if (const auto prepared = prepare_folders(session, options.sent, options.job); !prepared)
    return {report(prepared.error(), kExitRuntime)};
  // The job is destroyed before the fetch, so that Ctrl-C can end that.
  auto job =
      std::make_unique<AttachedJob>(session, options.label, options.job.has_terminal(), on_lasting_cluster);
  const int code = job->run(options.job);
  const bool is_abandoned = job->abandoned();
  const std::optional<JobId> ended = job->ended_job();
  const pb::FolderSpec& folders = options.job.folders();
  remove_own_probes(folders);
  const bool has_work_left = !folders.kept().empty() || (folders.has_sent() && !on_lasting_cluster);
  if (is_abandoned || !ended || !has_work_left) return {code, is_abandoned};
  job.reset();
  const auto fetched = bring_folders_back(session.config().file, *ended, !on_lasting_cluster);
  if (!fetched) print_note(fetched.error().message);
  return {fetched || code != 0 ? code : kExitRuntime};
}

int run_dry(Session& session, const pb::JobSpec& spec) {
  pb::Request request;
  *request.mutable_dry_run() = spec;
  const auto reply = session.call(std::move(request));
  if (const int code = check_reply(reply, kExitRuntime); code != 0) return code;
  return print_result(describe_dry_run(spec, *reply));
}

// Nodes that have only just started report their cores and GPUs a moment after they are up. If one never does,
// the dry run says so.
void await_hardware(Session& session) {
  constexpr Duration kLimit = 5s;
  const auto is_known = [](const pb::NodeView& node) { return node.has_cores(); };
  for (const TimePoint deadline = boot_now() + kLimit; boot_now() < deadline;
       std::this_thread::sleep_for(10ms)) {
    const auto reply = session.call(status_request());
    if (!reply || std::ranges::all_of(reply->status().nodes(), is_known)) return;
  }
}

// Runs the job on a private cluster, and then stops that. `remote` is null if all nodes are on this host.
int run_privately(LocalCluster& cluster, RemoteNodes* remote, RunOptions& options) {
  const auto session = Session::open(cluster.config_file(), kLocalStartLimit);
  if (!session) return report(session.error(), kExitRuntime);
  Timer timer((*session)->loop());
  if (remote != nullptr) remote->watch(**session, timer);
  bool abandoned = false;
  const int code = cluster.serve(**session, [&] {
    if (options.dry_run) {
      await_hardware(**session);
      return run_dry(**session, options.job);
    }
    const AttachedOutcome outcome = run_attached(**session, options, false);
    abandoned = outcome.is_abandoned;
    return outcome.exit_code;
  });
  if (abandoned) return code;
  if (remote != nullptr) remote->stop();
  cluster.stop();
  return code;
}

int run_locally(std::uint32_t nodes, RunOptions& options) {
  pb::JobSpec& spec = options.job;
  const ClusterSize size = size_cluster(spec, nodes);
  LocalOptions local{.time_to_stop = time_to_stop(spec), .verbose = options.verbose};
  for (std::size_t i = 0; i < nodes; ++i) local.nodes.push_back(local_node_name(i));
  setenv(kSharedHostVariable, "1", 1);
  auto cluster = LocalCluster::prepare(local);
  if (!cluster) return report(cluster.error(), kExitRuntime);
  if (const auto started = cluster->start_alone(size.slots); !started)
    return report(started.error(), kExitRuntime);
  spec.set_nodes(size.job_nodes);
  unset_variable(spec, "SCORE_CONFIG");
  spec.add_environment("SCORE_CONFIG=" + cluster->config_file().native());
  return run_privately(*cluster, nullptr, options);
}

Result<GpuCounts> ask_slurm_for_gpus() {
  HostShells scontrol(
      {{"scontrol", kShellHere, R"(scontrol --details show job "$SLURM_JOB_ID")", kReplyLimit}});
  scontrol.finish();
  HostShell& answer = scontrol.all().front();
  if (answer.outcome() == 0) return parse_gpu_counts(answer.out().body());
  return fail("scontrol cannot say which GPUs each node has: {}; ask Slurm for them with --gpus-per-node",
              answer.trouble());
}

int run_on_hosts(const LaunchTarget& target, RunOptions& options) {
  pb::JobSpec& spec = options.job;
  const Words environment = own_environment();
  const bool under_slurm = target.kind == LaunchTarget::Kind::kSlurm;
  if (under_slurm) {
    const Words for_ranks = without_slurm_task({spec.environment().begin(), spec.environment().end()});
    spec.mutable_environment()->Assign(for_ranks.begin(), for_ranks.end());
  }
  auto gpus = under_slurm && steps_need_gpu_counts(environment) ? ask_slurm_for_gpus() : GpuCounts();
  if (!gpus) return report(gpus.error(), kExitRuntime);
  // Each agent gives its ranks the path of the config on its own host.
  unset_variable(spec, "SCORE_CONFIG");
  const ShellFor shell_for = [&](const HostEntry& host) {
    return under_slurm ? slurm_shell_on(host.host, environment, (*gpus)[host.host])
                       : shell_on(target.remote_shell, host);
  };
  auto cluster = LocalCluster::prepare({.time_to_stop = time_to_stop(spec), .verbose = options.verbose});
  if (!cluster) return report(cluster.error(), kExitRuntime);
  RemoteNodes nodes(spec, options.verbose);
  if (const auto started = nodes.start(*cluster, target.hosts, shell_for); !started) {
    nodes.stop();
    cluster->stop();
    return report(started.error(), kExitRuntime);
  }
  return run_privately(*cluster, &nodes, options);
}

void warn_of_own_containers(const pb::JobSpec& spec) {
  for (RoleIndex role = 0; role < role_count(spec); ++role) {
    const pb::JobSpec& options = options_of(spec, role);
    const auto warning = container_warning({options.argv().begin(), options.argv().end()});
    if (warning && spec.cleanup().empty() && options.cleanup().empty()) return print_note(*warning);
  }
}

int run_on_cluster(Session& session, const Hosts& hosts, RunOptions& options) {
  pb::JobSpec& spec = options.job;
  if (const auto fits = fit_to_nodes(spec, hosts, session.config()); !fits)
    return report(fits.error(), kExitUsage);
  spec.mutable_user()->set_name(session.user());
  if (options.dry_run) return run_dry(session, spec);
  if (spec.detached()) return run_detached(session, options);
  return run_attached(session, options, true).exit_code;
}

}  // namespace

int run_job(const Path& typed_config, const OptionValues& given, const Words& command) {
  const auto file = given.contains("file") ? load_job_file(given.at("file").back()) : JobFile();
  if (!file) return report(file.error(), kExitUsage);
  const Path& config = typed_config.empty() && !given.contains("local") ? file->config : typed_config;
  auto options =
      given.contains("file") ? job_from_file(*file, given, command) : read_run_options(given, command);
  if (!options) return report(options.error(), kExitUsage);
  pb::JobSpec& spec = options->job;
  if (const auto added = add_caller_context(spec); !added) return report(added.error(), kExitUsage);
  if (const auto checked = check_kept_paths(spec.folders(), options->send); !checked)
    return report(checked.error(), kExitUsage);
  if (options->send) {
    // The results of an earlier sweep would otherwise come back inside those of each task.
    const auto& kept = spec.folders().kept();
    auto listing =
        list_sent_folder(options->send_limit, spec.has_array() ? Words(kept.begin(), kept.end()) : Words());
    if (!listing) return report(listing.error(), kExitUsage);
    options->sent = std::move(*listing);
  }
  if (spec.has_terminal()) *spec.mutable_terminal() = window_size_or_usual();
  if (spec.no_input()) dup2(open_file("/dev/null", O_RDONLY).value_or(Fd()).get(), STDIN_FILENO);
  if (const auto why = spec.warm() ? why_always_cold(spec) : std::nullopt) {
    print_note("--warm has no effect, because " + *why);
    spec.clear_warm();
  }
  warn_of_own_containers(spec);
  const auto target = choose_launch_target(config, *options);
  if (!target) return report(target.error(), kExitUsage);
  if (const auto note = unused_slots_note(spec, target->hosts)) print_note(*note);
  if (target->kind == LaunchTarget::Kind::kLocal) return run_locally(target->local_nodes, *options);
  if (target->kind != LaunchTarget::Kind::kConfigured) return run_on_hosts(*target, *options);
  return with_session(config,
                      [&](Session& session) { return run_on_cluster(session, target->hosts, *options); });
}

}  // namespace sc
