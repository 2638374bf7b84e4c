#include "score/run/run_options.hpp"

#include <csignal>

#include "libbase/text/hostlist.hpp"
#include "libbase/text/line_pattern.hpp"
#include "libbase/text/signals.hpp"
#include "libcomm/job/job_spec.hpp"
#include "libcomm/job/shape.hpp"
#include "score/client/option_numbers.hpp"
#include "score/folders/kept_paths.hpp"
#include "score/run/container_options.hpp"
#include "score/run/queue_options.hpp"

namespace sc {
namespace {

using Job = pb::JobSpec;

constexpr Duration kDefaultGrace = 10s;
constexpr Duration kDefaultGraceAfterLoss = 1s;
constexpr Duration kDefaultGrowAfter = 10min;

Result<std::string> parse_text(std::string_view text) { return std::string(text); }

Result<std::uint32_t> parse_amount(std::string_view text) { return parse_between(text, 1, kMaxRanks); }

Result<std::int64_t> parse_nanoseconds(std::string_view text) {
  return parse_duration(text).map([](Duration time) { return time.count(); });
}

Result<std::uint32_t> parse_cpus(std::string_view text) { return parse_between(text, 1, kMaxDevicesPerRank); }

Result<std::uint32_t> parse_gpus(std::string_view text) { return parse_between(text, 0, kMaxDevicesPerRank); }

Result<Job::Bind> parse_bind(std::string_view text) {
  if (text == "none") return Job::BIND_NONE;
  if (text == "core") return Job::BIND_CORE;
  if (text == "numa") return Job::BIND_NUMA;
  return fail("is not available; use none, core or numa");
}

// The span of a rate may leave out its 1, as in "5/h".
Result<Duration> parse_window(std::string_view text) {
  const bool has_number = !text.empty() && std::isdigit(static_cast<unsigned char>(text.front())) != 0;
  return parse_duration(fmt::format("{}{}", has_number ? "" : "1", text));
}

Result<> set_restarts(RunOptions& options, const std::string& text) {
  const auto parts = split(text, '/');
  const auto count = text == "always" ? kRestartAlways : parse_number<std::uint32_t>(trim(parts.front()));
  const auto window = parts.size() == 2 ? parse_window(trim(parts.back())) : Duration();
  if (!count || !window || (parts.size() > 1 && *window == 0s))
    return fail(R"(is not a number of restarts; give 0 or more, a rate such as "5/1h", or "always")");
  if (*window > 0s && *count > kMaxRestartsInWindow)
    return fail(R"(is too high a rate; give {} at most, or "always")", kMaxRestartsInWindow);
  options.job.set_max_restarts(*count);
  options.job.set_restart_window(window->count());
  return {};
}

Result<Job::Mpi> parse_mpi(std::string_view text) {
  if (text == "auto") return Job::MPI_AUTO;
  if (text == "pmi") return Job::MPI_PMI;
  if (text == "pmix") return Job::MPI_PMIX;
  if (text == "none") return Job::MPI_NONE;
  return fail("is not available; use auto, pmi, pmix or none");
}

Result<std::string> parse_regex(std::string_view text) {
  return LinePattern::compile(text).map([&](const LinePattern& /*valid*/) { return std::string(text); });
}

Result<std::string> parse_shell_command(std::string_view text) {
  if (trim(text).empty()) return fail("is empty; give a shell command");
  return std::string(text);
}

Result<std::string> parse_image(std::string_view text) {
  if (text.empty() || text.starts_with('-') || text.find(' ') != std::string_view::npos)
    return fail("is not the name of an image; give one such as ubuntu:24.04, and options with --container-arg");
  return std::string(text);
}

Result<> set_node_count(RunOptions& options, const std::string& text) {
  const auto parts = split(text, ':');
  if (parts.size() < 2)
    return parse_amount(text).map([&](std::uint32_t count) { options.job.set_nodes(count); });
  const auto least = parse_amount(parts.front());
  const auto most = parse_amount(parts.back());
  if (parts.size() > 2 || !least || !most || *least > *most)
    return fail("is not a range of nodes; give MIN:MAX, from 1 to {} and the smaller first, as in 2:3",
                kMaxRanks);
  options.job.set_nodes(*least);
  if (*most > *least) options.job.set_max_nodes(*most);
  return {};
}

Result<> set_grow_after(RunOptions& options, const std::string& text) {
  if (text == "never") return {};
  const auto wait = parse_nanoseconds(text);
  if (!wait) return fail(R"({}; or give "never")", wait.error().message);
  options.job.set_grow_after(*wait);
  return {};
}

Result<> set_array(RunOptions& options, const std::string& text) {
  return parse_array(text).map([&](const pb::ArraySpec& array) { *options.job.mutable_array() = array; });
}

Result<> set_terminal(RunOptions& options, const std::string& /*empty*/) {
  options.job.mutable_terminal();
  return {};
}

Result<> set_after(RunOptions& options, const std::string& text) { return add_earlier_jobs(options.job, text); }

Result<> set_kept_path(RunOptions& options, const std::string& text) {
  return add_kept_path(*options.job.mutable_folders(), text);
}

Result<> set_send_limit(RunOptions& options, const std::string& text) {
  return parse_size(text).map([&](std::uint64_t bytes) { options.send_limit = bytes; });
}

void add_elastic_defaults(Job& job, const OptionValues& given) {
  if (!is_elastic(job)) return;
  if (!given.contains("grow-after")) job.set_grow_after(kDefaultGrowAfter.count());
  if (!given.contains("stop-grace")) job.set_grace_after_loss(kDefaultGraceAfterLoss.count());
}

// An option that makes no sense with the others.
struct Conflict {
  std::string key;
  std::string message;
};

std::optional<Conflict> find_conflict(const RunOptions& options, const OptionValues& given) {
  const bool has_range = given.contains("nodes") && given.at("nodes").back().find(':') != std::string::npos;
  if (!has_range && given.contains("grow-after"))
    return Conflict{"grow-after", "--grow-after needs a range of nodes to grow in, as in -N 2:3"};
  if (is_elastic(options.job) && options.job.ranks() != 0)
    return Conflict{"ranks",
                    "-n cannot go with -N MIN:MAX, whose number of ranks changes; give --ranks-per-node"};
  if (given.contains("container-arg") && !given.contains("container"))
    return Conflict{"container-arg", "--container-arg has no container to apply to; add --container IMAGE"};
  if (given.contains("send-limit") && !options.send)
    return Conflict{"send-limit", "--send-limit has nothing to limit; add --send"};
  for (const char* key : {"progress-regex", "probe", "notify"}) {
    if (!given.contains(key) || watches_progress(options.job)) continue;
    return Conflict{key,
                    "--progress-regex, --probe and --notify say what progress is; add --hang-timeout or "
                    "--startup-timeout to act on it"};
  }
  return {};
}

template <typename Value>
using Parser = Result<Value> (*)(std::string_view);

// Stores a number in the job, through its set_NAME.
template <typename Number>
RunOption::Setter job_field(void (Job::*set)(Number), Parser<Number> parse) {
  return [=](RunOptions& options, const std::string& text) {
    return parse(text).map([&](Number value) { (options.job.*set)(value); });
  };
}

// Stores a text in the job, through its mutable_NAME.
RunOption::Setter job_field(std::string* (Job::*field)(), Parser<std::string> parse) {
  return [=](RunOptions& options, const std::string& text) {
    return parse(text).map([&](const std::string& value) { *(options.job.*field)() = value; });
  };
}

// Adds to a list in the job, through its mutable_NAME.
RunOption::Setter job_field(google::protobuf::RepeatedPtrField<std::string>* (Job::*field)(),
                            Parser<Words> parse) {
  return [=](RunOptions& options, const std::string& text) {
    return parse(text).map(
        [&](const Words& words) { (options.job.*field)()->Add(words.begin(), words.end()); });
  };
}

RunOption::Setter job_flag(void (Job::*set)(bool)) {
  return [=](RunOptions& options, const std::string& /*empty*/) {
    (options.job.*set)(true);
    return Result<>();
  };
}

// Stores an option that steers `score` itself, and is no part of the job.
template <typename Value, typename Owner>
RunOption::Setter own_field(Value Owner::* field) {
  return [=](RunOptions& options, [[maybe_unused]] const std::string& text) {
    if constexpr (std::is_same_v<Value, bool>) {
      options.*field = true;
    } else if constexpr (std::is_same_v<Owner, HostOptions>) {
      options.hosts.*field = text;
    } else {
      options.*field = text;
    }
    return Result<>();
  };
}

Result<RunOptions> apply_rows(const OptionValues& given) {
  RunOptions options;
  options.job.set_stop_signal(SIGTERM);
  options.job.set_stop_grace(kDefaultGrace.count());
  for (const RunOption& option : run_option_table()) {
    const auto found = given.find(option.key());
    if (found == given.end()) continue;
    const bool joins = option.repeat == RunOption::Repeat::kJoinWithCommas;
    for (const std::string& value : joins ? Words{join(found->second, ",")} : found->second) {
      if (const auto stored = option.set(options, value); !stored)
        return fail(R"({} "{}" {})", split(option.flags, ',').front(), printable(value, 200),
                    stored.error().message);
    }
  }
  return options;
}

}  // namespace

const std::vector<RunOption>& run_option_table() {
  using enum RunOption::Repeat;
  static const std::vector<RunOption> kTable{
      {"--file", "FILE", "Read the job from this file; options given here win", own_field(&RunOptions::file)},
      {"-N,--nodes", "N|MIN:MAX", "How many nodes; with a range, the job shrinks and grows", set_node_count},
      {"--grow-after", "DURATION|never", "How long a node must be back before the job grows (default: 10m)",
       set_grow_after},
      {"-n,--np,--ranks", "N", "How many ranks in all (default: one a node)",
       job_field(&Job::set_ranks, parse_amount)},
      {"--ranks-per-node", "N", "How many ranks on each node",
       job_field(&Job::set_ranks_per_node, parse_amount)},
      {"--gpus-per-rank", "N", "How many GPUs each rank holds (default: it sees all, and holds none)",
       job_field(&Job::set_gpus_per_rank, parse_gpus)},
      {"--cpus-per-rank", "N", "How many cores each rank holds",
       job_field(&Job::set_cpus_per_rank, parse_cpus)},
      {"--bind", "none|core|numa", "What each rank is bound to (default: core with --cpus-per-rank)",
       job_field(&Job::set_bind, parse_bind)},
      {"-w,--nodelist", "NODES", "Use these nodes, such as n[1-4]",
       job_field(&Job::mutable_node_list, expand_hostlist), kJoinWithCommas},
      {"-H,--host,--hosts", "HOSTS", "Use these hosts, such as a,b or alice@n[1-4]:8",
       own_field(&HostOptions::list), kJoinWithCommas},
      {"--hostfile", "FILE", "The same, from a file of Open MPI, MPICH or DeepSpeed",
       own_field(&HostOptions::file)},
      {"--remote-shell", "COMMAND", "What reaches the hosts (default: ssh)",
       own_field(&HostOptions::remote_shell)},
      {"--local", "N", "Use a private cluster of N nodes on this host", own_field(&RunOptions::local)},
      {"--send", "", "Run in a private copy of this folder, without what .gitignore names",
       own_field(&RunOptions::send)},
      {"--send-limit", "SIZE", "The most that --send takes (default: 512MiB)", set_send_limit},
      {"--keep", "DIR", "Keep this folder across attempts and hosts; may be repeated", set_kept_path, kSetEach},
      {"--label", "", "Start each line of output with its rank", own_field(&RunOptions::label)},
      {"--output", "FILE", "Write all the job's output to this file, on this host",
       own_field(&RunOptions::output)},
      {"--no-stdin", "", "Give the job no standard input", job_flag(&Job::set_no_input)},
      {"--pty", "", "Give each rank a terminal, as pdb and progress bars want", set_terminal},
      {"--no-link-check", "", "Start without waiting for stable links", job_flag(&Job::set_skip_link_check)},
      {"--detach", "", "Print the job's id, and leave it running", job_flag(&Job::set_detached)},
      {"--name", "TEXT", "A name for `score status`", job_field(&Job::mutable_name, parse_text)},
      {"--time", "DURATION", "Stop the job after this long, such as 90m",
       job_field(&Job::set_time_limit, parse_nanoseconds)},
      {"--priority", "N", "A higher one goes first, and may displace a preemptible job (default: 0)",
       job_field(&Job::set_priority, parse_priority)},
      {"--preemptible", "", "Stop for a job of a higher priority, and start again after it",
       job_flag(&Job::set_preemptible)},
      {"--array", "INDEXES", "Run a task for each index, such as 0-19, or 0-19%4 for 4 at a time", set_array},
      {"--after", "JOB", "Start once that job has succeeded; may be repeated", set_after, kSetEach},
      {"--share", "", "Take turns with other such jobs on the same slots", job_flag(&Job::set_share)},
      {"--restart", "N|N/DURATION|always",
       "How often to restart after a failure, such as 5 or 5/1h (default: 0)", set_restarts},
      {"--warm", "", "Keep a Python that has done the imports ready for each rank's restart",
       job_flag(&Job::set_warm)},
      {"--patience", "DURATION", "How long to wait for a lost node to return",
       job_field(&Job::set_patience, parse_nanoseconds)},
      {"--stop-signal", "SIGNAL", "What asks the ranks to stop (default: TERM)",
       job_field(&Job::set_stop_signal, parse_signal)},
      {"--stop-grace", "DURATION", "How long until they are killed (default: 10s)",
       job_field(&Job::set_stop_grace, parse_nanoseconds)},
      {"--mpi", "auto|pmi|pmix|none", "How MPI programs find each other (default: auto)",
       job_field(&Job::set_mpi, parse_mpi)},
      {"--hang-timeout", "DURATION", "Stop or restart after this long without progress",
       job_field(&Job::set_hang_timeout, parse_nanoseconds)},
      {"--startup-timeout", "DURATION", "The same, before the first progress (default: the hang timeout)",
       job_field(&Job::set_startup_timeout, parse_nanoseconds)},
      {"--progress-regex", "REGEX", "Progress is a line that matches, not any output",
       job_field(&Job::mutable_progress_regex, parse_regex)},
      {"--probe", "COMMAND", "Progress is this shell command succeeding on rank 0's node",
       job_field(&Job::mutable_probe, parse_shell_command)},
      {"--notify", "", "Progress is each rank's own sd_notify messages", job_flag(&Job::set_must_notify)},
      {"--min-free-memory", "SIZE", "Kill the job if a host has less memory available",
       job_field(&Job::set_min_free_memory, parse_size)},
      {"--container", "IMAGE", "Run each rank in a Docker container of this image",
       job_field(&Job::mutable_container_image, parse_image)},
      {"--container-arg", "OPTION", "One more option for `docker run`; may be repeated",
       job_field(&Job::mutable_container_arguments, parse_container_argument), kSetEach},
      {"--cleanup", "COMMAND", "Run this shell command on each node after each attempt",
       job_field(&Job::mutable_cleanup, parse_shell_command)},
      {"--dry-run", "", "Print the nodes, devices and settings that the job would get",
       own_field(&RunOptions::dry_run)},
      {"-v,--verbose", "", "Show the private cluster's logs on standard error",
       own_field(&RunOptions::verbose)},
  };
  return kTable;
}

Result<RunOptions> read_options(const OptionValues& given, const OptionPlaces& places) {
  auto options = apply_rows(given);
  if (!options) return options;
  if (const auto conflict = find_conflict(*options, given))
    return fail("{}{}", places.contains(conflict->key) ? places.at(conflict->key) + ": " : "",
                conflict->message);
  add_elastic_defaults(options->job, given);
  return options;
}

Result<RunOptions> read_run_options(const OptionValues& given, const Words& command) {
  auto options = read_options(given);
  if (!options) return options;
  if (command.empty()) return fail("no command to run; give one, as in `score run -N 2 -- hostname`");
  if (command.front().ends_with(".toml"))
    return fail("{0} looks like a job file; run it with `score run --file {0}`", printable(command.front()));
  options->job.mutable_argv()->Add(command.begin(), command.end());
  return options;
}

HostOptions read_host_options(const OptionValues& given) { return apply_rows(given).value().hosts; }

}  // namespace sc
