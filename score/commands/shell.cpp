// Implements `score shell`, which runs a shell or a command beside one rank.
#include "libbase/os/process.hpp"
#include "libcomm/proto/state_names.hpp"
#include "score/client/node_query.hpp"
#include "score/client/report.hpp"
#include "score/client/tasks.hpp"
#include "score/commands/commands.hpp"
#include "score/output/output_choice.hpp"
#include "score/output/standard_input.hpp"
#include "score/terminal/raw_terminal.hpp"

namespace sc {
namespace {

constexpr std::size_t kShellInputBytes = 64 * kKiB;
// One Ctrl-] has its uses in an editor, so it takes three to leave a shell that no longer answers.
constexpr std::string_view kLeaveKeys = "\x1d\x1d\x1d";
// A node's shell asks for input, or is refused, at once.
constexpr Duration kShellStartLimit = 10s;

// A shell belongs to one connection, so unlike other requests it does not outlast a reconnect.
class RankShell {
 public:
  RankShell(Session& session, const std::string& node, pb::ShellRequest::Start start)
      : console_(session.console()),
        start_(std::move(start)),
        reader_(session.loop()),
        deadline_(session.loop()),
        signals_(session.loop(), {SIGINT, SIGTERM, SIGHUP, SIGWINCH},
                 [this](int signal) { on_signal(signal); }),
        dialer_(session.dial_node(node, {.on_open = [this] { on_open(); },
                                         .on_message = [this](std::string_view bytes) { on_message(bytes); },
                                         .on_close = [this](const Error& why) { on_close(why); }})) {
    console_.on_progress([this] { ask_for_output(); });
    deadline_.after(kShellStartLimit, [this] { end(fail(trouble_)); });
  }
  ~RankShell() { console_.on_progress(nullptr); }

  bool is_over() const { return was_signalled_ || console_.failure() || (outcome_ && console_.idle()); }
  Result<int> outcome() const { return outcome_.value_or(kExitBrokenPipe); }

 private:
  void end(Result<int> outcome) {
    if (!outcome_) outcome_ = std::move(outcome);
  }

  void send(pb::ShellRequest step) {
    pb::StreamRequest request;
    *request.mutable_shell() = std::move(step);
    dialer_->send(request);
  }

  void on_open() {
    if (has_begun_) return;
    has_begun_ = true;
    if (start_.has_terminal()) terminal_.emplace();
    pb::ShellRequest step;
    *step.mutable_start() = start_;
    send(std::move(step));
  }

  void on_close(const Error& why) {
    trouble_ = why;
    if (has_begun_) end(fail("the connection was lost: {}", why.message));
  }

  void on_signal(int signal) {
    if (signal != SIGWINCH) {
      was_signalled_ = true;
      outcome_ = kExitSignalBase + signal;
      return;
    }
    pb::ShellRequest step;
    *step.mutable_window() = window_size_or_usual();
    send(std::move(step));
  }

  void on_message(std::string_view bytes) {
    pb::StreamReply reply;
    if (!parse_message(bytes, reply)) return end(fail("the node's reply is damaged"));
    deadline_.cancel();
    const pb::ShellReply& step = reply.shell();
    if (step.has_exit_code()) return end(step.exit_code());
    if (!step.failure().empty()) return end(fail(Error{step.failure()}));
    if (step.wants_input()) return read_input();
    if (!step.output().empty()) console_.write({{false, step.output()}});
    if (!step.errors().empty()) console_.write({{true, step.errors()}});
    owes_request_ = true;
    ask_for_output();
  }

  void ask_for_output() {
    if (!owes_request_ || !console_.has_room()) return;
    owes_request_ = false;
    pb::ShellRequest step;
    step.set_wants_output(true);
    send(std::move(step));
  }

  void read_input() {
    const auto read = [input = input_] {
      auto data = input->peek(kShellInputBytes);
      if (data) input->consume(data->size());
      return data;
    };
    reader_.run(read, [this](const Result<std::string>& data) { on_input(data); });
  }

  void on_input(const Result<std::string>& data) {
    // EBADF is how nohup says that there is no input.
    if (!data && data.error().code != EBADF)
      console_.note(data.error().message + "; the shell's input ends here");
    pb::ShellRequest step;
    step.set_input(data.value_or(""));
    step.set_input_ends(step.input().empty());
    last_keys_ += step.input();
    if (terminal_ && last_keys_.find(kLeaveKeys) != std::string::npos) return on_signal(SIGHUP);
    last_keys_.erase(0, last_keys_.size() - std::min(last_keys_.size(), kLeaveKeys.size()));
    send(std::move(step));
  }

  Console& console_;
  pb::ShellRequest::Start start_;
  std::shared_ptr<const StandardInput> input_ = std::make_shared<StandardInput>();
  std::optional<RawTerminal> terminal_;
  std::optional<Result<int>> outcome_;
  Error trouble_{"the node does not answer"};
  std::string last_keys_;
  bool has_begun_ = false;
  bool was_signalled_ = false;
  bool owes_request_ = false;
  Worker reader_;
  Timer deadline_;
  SignalWatch signals_;
  std::unique_ptr<Dialer> dialer_;
};

Result<int> run_beside_rank(Session& session, const pb::JobView& job, const OutputChoice& choice,
                            const Words& command) {
  const JobId id{job.id()};
  if (job.has_array()) return fail(describe_array_refusal(id));
  if (job.attempts().empty() || job.attempts().rbegin()->closed_unix_ms() != 0)
    return fail("job {} is not running; its state is {}", id, name_of(job.state()));
  const pb::Attempt& attempt = *job.attempts().rbegin();
  const auto chosen = choice.first_rank_in(job, attempt);
  OutputChoice in_this_attempt = choice;
  in_this_attempt.attempt = attempt.number();
  if (!chosen) return check_choice(in_this_attempt, job, {job}, false).map([] { return kExitRuntime; });

  pb::ShellRequest::Start start;
  start.set_attempt_id(attempt.id());
  start.set_rank(chosen->rank);
  start.mutable_argv()->Add(command.begin(), command.end());
  if (isatty(STDIN_FILENO) != 0 && isatty(STDOUT_FILENO) != 0) {
    *start.mutable_terminal() = window_size_or_usual();
    start.set_terminal_type(environment_value("TERM"));
  }
  const std::string& node = attempt.plan(chosen->row).node();
  RankShell shell(session, node, std::move(start));
  session.release_watcher();
  (void)session.run_until([&] { return shell.is_over(); });
  return shell.outcome().map_error([&](const Error& error) {
    return Error{fmt::format("no shell beside {} of job {} on {}: {}",
                             role_rank(job, attempt, chosen->rank).text(), id, node, error.message)};
  });
}

}  // namespace

int open_shell(const Path& config, JobId job, const LogsOptions& options, const Words& command) {
  const auto choice = read_choice(options);
  if (!choice) return report(choice.error(), kExitUsage);
  return with_session(config, [&](Session& session) {
    const auto reply = session.call(job_request(job));
    if (const int code = check_reply(reply, kExitRuntime); code != 0) return code;
    const auto code = run_beside_rank(session, reply->job(), *choice, command);
    if (const auto& failure = session.console().failure()) return report_write_failure(*failure);
    if (code == 0 && session.console().lost_errors()) return kExitRuntime;
    return code ? *code : report(code.error(), kExitRuntime);
  });
}

}  // namespace sc
