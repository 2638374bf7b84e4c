// Declares the subcommands and their options. Those of `run` come from the table in run/run_options.cpp, and
// `fabric` has a parser of its own. CLI11 is slow to compile, so few files include it. Values are passed on as
// text, and are parsed where the error can say what was expected.
#include "score/command_line.hpp"

#include <CLI/CLI.hpp>

#include "libbase/exit_codes.hpp"
#include "libbase/text/help_layout.hpp"
#include "score/client/report.hpp"
#include "score/client/requests.hpp"
#include "score/commands/commands.hpp"
#include "score/fabric/commands.hpp"
#include "score/remote/agent.hpp"
#include "score/run/owner_proxy.hpp"
#include "score/setup/boot_command.hpp"
#include "score/setup/host_service.hpp"
#include "score/split_command.hpp"

namespace sc {
namespace {

// Runs one of the subcommands that `score` starts itself and --help leaves out. Returns nothing for any other.
// Their names must not change, because a running `score` starts whichever version is installed.
std::optional<int> run_internal_command(const Words& arguments) {
  const std::string& name = arguments.front();
  if (name == "agent" && arguments.size() == 4 && arguments[2] == "serve")
    return serve_host(arguments[1], arguments[3]);
  if (name == "agent") return run_agent({arguments.begin() + 1, arguments.end()});
  if (arguments.size() < 3) return {};
  if (name == "boot") return run_boot({arguments.begin() + 1, arguments.end()});
  const JobId job{parse_number<std::uint64_t>(arguments[1]).value_or(0)};
  if (name == "stand-in") return run_owner_proxy(arguments[2], job);
  if (name == "evidence" && arguments.size() > 3)
    return print_evidence(arguments[2], job, parse_number<std::uint32_t>(arguments[3]).value_or(0));
  if (name == "collect" && arguments.size() > 3)
    return run_output_writer(arguments[2], job, arguments[3], arguments.back() == "--label");
  return {};
}

class CommandLine {
 public:
  explicit CommandLine(bool only_run) {
    use_help_layout(app_);
    app_.set_version_flag("--version", "score " SCOREWATCH_VERSION);
    app_.require_subcommand(0, 1);
    add_run();
    // Declaring the others would delay every job by a millisecond.
    if (only_run) return;
    add_views();
    add_logs();
    add_list();
    add_why();
    add_visits();
    add_job_controls();
    add_folders();
    add_administration();
    add_set_up();
    add("fabric", "Plan, check and draw a RoCE or InfiniBand fabric", {});
  }

  int run(Words arguments) {
    if (arguments.empty()) {
      (void)write_all(STDERR_FILENO, app_.help());
      return kExitUsage;
    }
    const std::string name = arguments.front();
    if (const auto code = run_internal_command(arguments)) return *code;
    if (!name.starts_with('-') && !actions_.contains(name)) return report(unknown_subcommand(name), kExitUsage);
    if (name == "fabric") return run_fabric_command_line({arguments.begin() + 1, arguments.end()});
    if (name == "shell") take_command_after_dashes(arguments);
    if (name == "run" || name == "wait" || name == "shell" || name == "attach")
      leave_low_exit_codes_to_the_job();
    if (name == "run" || name == "exec") command_ = take_command(arguments, options_with_values(name));
    try {
      app_.parse(Words(arguments.rbegin(), arguments.rend()));
    } catch (const CLI::ParseError& error) {
      if (error.get_exit_code() == 0) return print_help(error);
      const std::string subcommand = actions_.contains(name) ? name + " " : "";
      return report({fmt::format("{}; see `score {}--help`", error.what(), subcommand)}, kExitUsage);
    }
    if (!actions_.contains(name)) return report({"name a subcommand first; see `score --help`"}, kExitUsage);
    return actions_.at(name)();
  }

 private:
  CLI::App& add(const std::string& name, const std::string& summary, std::function<int()> action) {
    actions_[name] = std::move(action);
    return *app_.add_subcommand(name, summary);
  }

  CLI::App& add_on_cluster(const std::string& name, const std::string& summary, std::function<int()> action) {
    CLI::App& command = add(name, summary, std::move(action));
    command.add_option("-c,--config", config_, "The cluster's config")->type_name("FILE");
    return command;
  }

  CLI::App& add_on_job(const std::string& name, const std::string& summary, std::function<int(JobId)> action) {
    CLI::App& command = add_on_cluster(name, summary, [this, action = std::move(action)] {
      const auto id = read_job_id(job_);
      return id ? action(*id) : report(id.error(), kExitUsage);
    });
    operand(command, "JOB", job_, "The job's id, or a task's, such as 12.3");
    return command;
  }

  static void operand(CLI::App& command, const std::string& name, std::string& target,
                      const std::string& help) {
    command.add_option(name, target, help)->required()->type_name("");
  }

  static void option(CLI::App& command, const std::string& names, const std::string& value_name,
                     std::optional<std::string>& target, const std::string& help) {
    const auto store = [&target](const std::string& text) { target = text; };
    command.add_option_function<std::string>(names, store, help)->type_name(value_name);
  }

  // Declares a row of the table of `score run`. Its values go to given_.
  void add_row(CLI::App& command, const RunOption& row) {
    const auto store = [this, &row](const Words& values) { given_[row.key()] = values; };
    if (row.value_name.empty()) {
      command.add_flag_callback(row.flags, [store] { store({""}); }, row.help);
    } else if (row.repeat == RunOption::Repeat::kRefuse) {
      const auto store_one = [store](const std::string& value) { store({value}); };
      command.add_option_function<std::string>(row.flags, store_one, row.help)->type_name(row.value_name);
    } else {
      command.add_option_function<Words>(row.flags, store, row.help)
          ->type_name(row.value_name)
          ->allow_extra_args(false);
    }
  }

  void add_host_options(CLI::App& command) {
    for (const RunOption& row : run_option_table()) {
      if (row.key() == "hosts" || row.key() == "hostfile" || row.key() == "remote-shell") add_row(command, row);
    }
  }

  void add_run() {
    CLI::App& run = add_on_cluster("run", "Run a job: score run [OPTIONS] [--] COMMAND...",
                                   [this] { return run_job(config_, given_, command_); });
    for (const RunOption& row : run_option_table()) add_row(run, row);
  }

  void add_views() {
    add_on_cluster("status", "Show the nodes and jobs", [this] {
      return show_status(config_, view_);
    }).add_flag("--json", view_.json, "Print one JSON object");
    add_on_cluster("top", "Watch the nodes, cables, jobs and events live",
                   [this] { return show_top(config_); });
    CLI::App& events =
        add_on_cluster("events", "Show the cluster's history", [this] { return show_events(config_, view_); });
    events.add_flag("--json", view_.json, "Print one JSON object a line");
    events.add_flag("-f,--follow", view_.follow, "Keep printing new events");
  }

  void add_logs() {
    CLI::App& logs = add_on_job("logs", "Print a job's output",
                                [this](JobId job) { return show_logs(config_, job, logs_); });
    logs.add_flag("-f,--follow", logs_.follow, "Keep printing until the job ends");
    logs.add_flag("--label", logs_.label, "Start each line with its rank");
    logs.add_flag("-t,--timestamps", logs_.timestamps,
                  "Start each line with the time at which its node read it");
    option(logs, "--rank", "RANK", logs_.rank, "Print only this rank");
    option(logs, "--node", "NODES", logs_.nodes, "Print only the ranks on these nodes, such as n[1-4]");
    option(logs, "--role", "NAME", logs_.role, "Print only this role of a job file");
    option(logs, "--attempt", "N", logs_.attempt, "Print only this attempt; the first is 1");
    option(logs, "-n,--tail", "N", logs_.tail, "Print only the last N lines");
    add_on_job("wait", "Wait for a job, and exit with its code",
               [this](JobId job) { return wait_for_job(config_, job); });
  }

  void add_list() {
    CLI::App& list = add_on_cluster("list", "List the jobs, and say what each waits for",
                                    [this] { return list_jobs(config_, list_); });
    option(list, "JOB", "", list_.job, "Only this job; for an array, its tasks");
    option(list, "--state", "STATES", list_.states, "Only jobs in these states, such as queued,running");
    option(list, "--user", "NAME", list_.user, "Only this user's jobs");
    list.add_flag("--mine", list_.mine, "Only your own jobs")->excludes("--user");
    option(list, "--name", "TEXT", list_.name, "Only jobs whose name contains this");
    list.add_flag("-a,--all", list_.all, "Add all the ended jobs that are remembered");
    list.add_flag("--json", list_.json, "Print one JSON object");
  }

  void add_why() {
    CLI::App& why = add_on_cluster("why", "Say what failed first, with the evidence",
                                   [this] { return explain_failure(config_, why_); });
    why.add_option("SUBJECT", why_.subject,
                   "A job's or a task's id, a node, or `last` for the latest failure (the default)")
        ->type_name("");
    option(why, "--attempt", "N", why_.attempt, "Explain this attempt (default: the last that failed)");
    option(why, "--trace", "FILE", why_.trace, "Merge the daemons' flight records into a trace for Perfetto");
    why.add_flag("--json", why_.json, "Print one JSON object");
  }

  void add_visits() {
    CLI::App& stack = add_on_job("stack", "Show where each rank is, or was when the job hung",
                                 [this](JobId job) { return show_stacks(config_, job, stack_); });
    option(stack, "--attempt", "N", stack_.attempt, "Show what was saved when this attempt hung");
    stack.add_flag("-a,--all", stack_.all, "Show every thread and process, and not only the main ones");
    stack.add_flag("--json", stack_.json, "Print one JSON object");
    option(stack, "--samples", "N", stack_.samples,
           "Look N times, at least 20, and say which rank the others wait for");
    stack.get_option("--samples")->excludes("--all", "--json");

    CLI::App& shell =
        add_on_job("shell", "Open a shell beside a rank: score shell JOB [OPTIONS] [-- COMMAND...]",
                   [this](JobId job) { return open_shell(config_, job, logs_, command_); });
    CLI::App& attach = add_on_job("attach", "Follow a detached job, and give it your input",
                                  [this](JobId job) { return attach_to_job(config_, job, logs_); });
    for (CLI::App* command : {&shell, &attach}) {
      option(*command, "--rank", "RANK", logs_.rank, "Choose this rank (default: 0)");
      option(*command, "--role", "NAME", logs_.role, "Choose this role of a job file");
    }
    option(attach, "-n,--tail", "N", logs_.tail, "Begin with the last N lines (default: 100)");

    CLI::App& dashboard =
        add_on_cluster("dashboard", "Print a link to the dashboard that shows your output and stacks",
                       [this] { return print_dashboard_link(config_, list_.job); });
    option(dashboard, "JOB", "", list_.job, "Open the page at this job");
  }

  void take_command_after_dashes(Words& arguments) {
    const auto dashes = std::ranges::find(arguments, "--");
    if (dashes != arguments.end()) command_.assign(dashes + 1, arguments.end());
    arguments.erase(dashes, arguments.end());
  }

  void add_job_controls() {
    add_on_job("cancel", "Stop a job", [this](JobId job) { return cancel_job(config_, job); });
    CLI::App& signal = add_on_job("signal", "Send a signal to every rank",
                                  [this](JobId job) { return signal_job(config_, job, operand_); });
    operand(signal, "SIGNAL", operand_, "A name such as USR1, or a number");
    add_on_job("pause", "Freeze every rank", [this](JobId job) { return pause_job(config_, job); });
    add_on_job("resume", "Thaw a paused job", [this](JobId job) { return resume_job(config_, job); });
  }

  void add_folders() {
    CLI::App& fetch = add_on_job("fetch", "Copy a job's kept folders to this host",
                                 [this](JobId job) { return fetch_folders(config_, job, fetch_); });
    option(fetch, "--to", "DIR", fetch_.to, "Put them in this folder, under their own names (default: .)");
    fetch.add_flag("--previous", fetch_.previous, "Take the generation before the last");
    fetch.add_flag("--discard", fetch_.discard,
                   "Fetch nothing, and let the nodes remove an ended job's copies");
    add("keep", "From a rank: make the kept folders safe now, and wait for that", keep_now);
  }

  void add_administration() {
    CLI::App& drain = add_on_cluster("drain", "Keep new jobs off some nodes",
                                     [this] { return drain_nodes(config_, operand_, reason_, dead_); });
    operand(drain, "NODES", operand_, "A host list, such as n[1-4]");
    drain.add_option("--reason", reason_, "Why, for `score status`; required without --dead");
    drain.add_flag("--dead", dead_, "The nodes are switched off, so no job need wait for them");
    CLI::App& undrain = add_on_cluster("undrain", "End a drain or a quarantine",
                                       [this] { return undrain_nodes(config_, operand_); });
    operand(undrain, "NODES", operand_, "A host list, such as n[1-4]");
    operand(add("keygen", "Make a cluster key", [this] { return make_key(operand_); }), "FILE", operand_,
            "Where to write it");
    add_on_cluster("restart", "Restart the whole cluster", [this] {
      return restart_cluster(config_, yes_);
    }).add_flag("-y,--yes", yes_, "Do not ask, even if jobs are running");
    add_on_cluster("shutdown", "Stop the whole cluster", [this] {
      return shut_down_cluster(config_, yes_);
    }).add_flag("-y,--yes", yes_, "Do not ask, even if jobs are running");
  }

  void add_set_up() {
    CLI::App& init = add_on_cluster("init", "Write a config and a key, and copy them to the hosts", [this] {
      init_.hosts = read_host_options(given_);
      return init_cluster(config_, init_);
    });
    add_host_options(init);
    option(init, "--watchers", "NODES", init_.watchers,
           "Put the watchers on these hosts, one or three, and move the store there");
    init.add_flag("--force", init_.force, "Replace configs and keys that differ from this host's");
    CLI::App& up = add_on_cluster("up", "Start the daemons that are not running", [this] {
      if (up_.no_at_boot && (up_.at_boot || up_.recover))
        return report({"--no-at-boot starts nothing, so give it without --at-boot and --recover"}, kExitUsage);
      return bring_cluster_up(config_, up_);
    });
    up.add_flag("--at-boot", up_.at_boot, "Also make each host start its daemons after a reboot");
    up.add_flag("--no-at-boot", up_.no_at_boot, "Undo --at-boot, and start or stop nothing");
    up.add_flag("--recover", up_.recover,
                "Rebuild the store from the watcher that is left, while the others are off");
    up.add_flag("-y,--yes", up_.confirmed, "With --recover, do not ask whether they are off");
    CLI::App& exec =
        add_on_cluster("exec", "Run a command on every node: score exec [OPTIONS] [--] COMMAND...", [this] {
          return exec_everywhere(config_, {command_, read_host_options(given_), exec_nodes_, exec_time_});
        });
    const auto store_nodes = [this](const Words& lists) { exec_nodes_ = join(lists, ","); };
    exec.add_option_function<Words>("-w,--nodelist", store_nodes, "Only on these nodes, such as n[1-4]")
        ->type_name("NODES")
        ->allow_extra_args(false);
    add_host_options(exec);
    option(exec, "--time", "DURATION", exec_time_, "Stop the command after this long (default: never)");
  }

  Words options_with_values(const std::string& subcommand) {
    Words names;
    for (const CLI::Option* one : app_.get_subcommand(subcommand)->get_options()) {
      if (one->get_items_expected_max() == 0) continue;
      for (const auto& name : one->get_snames()) names.push_back("-" + name);
      for (const auto& name : one->get_lnames()) names.push_back("--" + name);
    }
    return names;
  }

  Error unknown_subcommand(const std::string& name) const {
    Words known;
    for (const auto& entry : actions_) known.push_back(entry.first);
    const auto meant = closest_word(name, known);
    return {fmt::format(R"(there is no subcommand "{}"; {})", name,
                        meant ? fmt::format("did you mean `score {}`?", *meant) : "see `score --help`")};
  }

  int print_help(const CLI::ParseError& request) const {
    std::ostringstream text;
    app_.exit(request, text, text);
    return print_result(text.str());
  }

  CLI::App app_{"Runs parallel jobs on a cluster, and keeps them running.", "score"};
  std::map<std::string, std::function<int()>> actions_;
  std::string config_;
  std::string job_;
  std::string operand_;
  std::string reason_;
  bool dead_ = false;
  bool yes_ = false;
  InitOptions init_;
  UpOptions up_;
  OptionValues given_;
  Words command_;
  std::optional<std::string> exec_nodes_, exec_time_;
  ViewOptions view_;
  LogsOptions logs_;
  StackOptions stack_;
  ListOptions list_;
  WhyOptions why_;
  FetchOptions fetch_;
};

}  // namespace

int run_command_line(Words arguments) {
  CommandLine command_line(!arguments.empty() && arguments.front() == "run");
  return command_line.run(std::move(arguments));
}

}  // namespace sc
