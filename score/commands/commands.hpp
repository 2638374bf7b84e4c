// Declares the subcommands. Each returns its exit code, and searches the usual places if `config` is empty.
#pragma once

#include "libbase/ids.hpp"
#include "score/output/output_choice.hpp"
#include "score/run/run_options.hpp"

namespace sc {

struct ExecOptions {
  Words command;
  HostOptions hosts;
  std::optional<std::string> node_list, time;
};

struct InitOptions {
  HostOptions hosts;
  std::optional<std::string> watchers;
  bool force = false;
};

struct UpOptions {
  bool at_boot = false;
  bool no_at_boot = false;
  bool recover = false;
  bool confirmed = false;
};

struct ViewOptions {
  bool json = false;
  bool follow = false;
};

// `score attach` and `score shell` have some of these too.
struct LogsOptions {
  bool follow = false;
  bool label = false;
  bool timestamps = false;
  std::optional<std::string> role, rank, nodes, attempt, tail;
};

struct StackOptions {
  std::optional<std::string> attempt, samples;
  bool all = false;
  bool json = false;
};

struct ListOptions {
  std::optional<std::string> job, states, user, name;
  bool mine = false;
  bool all = false;
  bool json = false;
};

struct WhyOptions {
  std::string subject = "last";
  std::optional<std::string> attempt;
  std::optional<std::string> trace;
  bool json = false;
};

struct FetchOptions {
  std::optional<std::string> to;
  bool previous = false;
  bool discard = false;
};

int run_job(const Path& config, const OptionValues& given, const Words& command);

int show_status(const Path& config, const ViewOptions& options);
int show_top(const Path& config);
int list_jobs(const Path& config, const ListOptions& options);
int show_events(const Path& config, const ViewOptions& options);
int show_logs(const Path& config, JobId job, const LogsOptions& options);
Result<OutputChoice> read_choice(const LogsOptions& options);
int attach_to_job(const Path& config, JobId job, const LogsOptions& options);
int open_shell(const Path& config, JobId job, const LogsOptions& options, const Words& command);
int show_stacks(const Path& config, JobId job, const StackOptions& options);
int print_dashboard_link(const Path& config, const std::optional<std::string>& job);
// Prints `score why --json` for scbcast, with the rights of the dashboard's token on standard input. It exits
// with 1 only if the watcher refuses.
int print_evidence(const Path& config, JobId job, std::uint32_t attempt);
// Runs the background process that start_output_writer() starts.
int run_output_writer(const Path& config, JobId job, const Path& record, bool label);
int explain_failure(const Path& config, const WhyOptions& options);
// Merges the daemons' flight records into `file`, says whose are missing, and returns the exit code. A job's id
// or a node's name as the `subject` leaves out the other nodes.
int write_trace(const Path& config, const Path& file, const std::string& subject);
int wait_for_job(const Path& config, JobId job);
int fetch_folders(const Path& config, JobId job, const FetchOptions& options);
int keep_now();

int cancel_job(const Path& config, JobId job);
int signal_job(const Path& config, JobId job, const std::string& signal);
int pause_job(const Path& config, JobId job);
int resume_job(const Path& config, JobId job);

int drain_nodes(const Path& config, const std::string& nodes, const std::string& reason, bool dead);
int undrain_nodes(const Path& config, const std::string& nodes);
int make_key(const Path& file);
int init_cluster(const Path& config, const InitOptions& options);
int bring_cluster_up(const Path& config, const UpOptions& options);
int exec_everywhere(const Path& config, const ExecOptions& options);
int restart_cluster(const Path& config, bool confirmed);
int shut_down_cluster(const Path& config, bool confirmed);

}  // namespace sc
