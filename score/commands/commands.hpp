// The subcommands. Each returns its exit code; an empty `config` means the usual search for one.
#pragma once

#include "libbase/ids.hpp"
#include "libbase/os/files.hpp"
#include "score/remote/hosts.hpp"
#include "score/run/job_options.hpp"

namespace sc {

struct RunOptions {
  JobOptions job;
  HostOptions hosts;
  std::optional<std::string> local, output;
  bool label = false;
  bool no_stdin = false;
  bool verbose = false;
  bool dry_run = false;
};

struct ExecOptions {
  Words command;
  HostOptions hosts;
  std::optional<std::string> node_list, time;
};

struct ViewOptions {
  bool json = false;
  bool follow = false;
  bool label = false;
  bool collects = false;  // it is the reader that the job's ranks wait for
};

struct WhyOptions {
  std::string subject = "last";
  std::optional<std::string> attempt;
  std::optional<std::string> trace;
  bool json = false;
};

int run_job(const Path& config, const RunOptions& options);

int show_status(const Path& config, const ViewOptions& options);
int show_top(const Path& config);
int show_events(const Path& config, const ViewOptions& options);
int show_logs(const Path& config, JobId job, const ViewOptions& options);
int explain_failure(const Path& config, const WhyOptions& options);
int wait_for_job(const Path& config, JobId job);

int cancel_job(const Path& config, JobId job);
int signal_job(const Path& config, JobId job, const std::string& signal);
int pause_job(const Path& config, JobId job);
int resume_job(const Path& config, JobId job);

int drain_nodes(const Path& config, const std::string& nodes, const std::string& reason);
int undrain_nodes(const Path& config, const std::string& nodes);
int make_key(const Path& file);
int init_cluster(const Path& config, const HostOptions& options, bool force);
int bring_cluster_up(const Path& config);
int exec_everywhere(const Path& config, const ExecOptions& options);
int restart_cluster(const Path& config, bool confirmed);
int shut_down_cluster(const Path& config, bool confirmed);

}  // namespace sc
