#include "score/run/attached_job.hpp"

#include <poll.h>

#include <algorithm>

#include "score/client/report.hpp"
#include "score/run/owner_proxy.hpp"

namespace sc {
namespace {

using Control = pb::Request::ControlJob;

constexpr int kInterruptsToLeave = 3;
constexpr std::size_t kMaxUnansweredControls = 64;
// The owner proxy starts this late, so that a short job does not pay for the process.
constexpr Duration kProxyDelay = 250ms;
// Ctrl-Z waits this long for the watcher to pause the job.
constexpr Duration kPauseLimit = 2s;

std::vector<int> signals_to_catch() {
  std::vector<int> signals{SIGINT, SIGTERM, SIGUSR1, SIGUSR2};
  // These stay ignored if the caller ignores them. Under nohup, for example, the job must outlive the terminal.
  for (const int signal : {SIGHUP, SIGTSTP}) {
    struct sigaction action{};
    sigaction(signal, nullptr, &action);
    if (action.sa_handler != SIG_IGN) signals.push_back(signal);
  }
  return signals;
}

// Prints a note directly, since the console may be stuck on standard output, unless standard error is full.
void note_if_room(std::string_view message) {
  pollfd error{STDERR_FILENO, POLLOUT, 0};
  if (poll(&error, 1, 0) == 1) print_note(message);
}

}  // namespace

AttachedJob::AttachedJob(Session& session, bool label, bool has_terminals, bool on_lasting_cluster)
    : session_(session),
      input_(session.loop(), session.console(),
             {.has_terminal = has_terminals, .on_escape = [this] { on_signal(SIGINT); }}),
      output_(session, {.prefix = {.label = label},
                        .follow = true,
                        .as_owner = true,
                        .has_launched = true,
                        .input = &input_}),
      follower_(session, [this](const pb::JobView& job) { on_change(job); }),
      wants_proxy_(on_lasting_cluster),
      proxy_timer_(session.loop()),
      suspension_(session.loop()),
      flush_deadline_(session.loop()),
      signals_(session.loop(), signals_to_catch(), [this](int signal) { on_signal(signal); }) {
  output_.on_blocked([this](const std::string& why) { on_blocked(why); });
}

int AttachedJob::run(const pb::JobSpec& spec) {
  const auto reply = session_.call(submit_request(spec), kOutageLimit);
  if (abandoned()) return kExitCancelled;
  if (const int code = check_reply(reply, kExitRuntime); code != 0) return code;
  const JobId job{reply->job().id()};
  job_ = job;
  follower_.own(job);
  proxy_timer_.after(kProxyDelay, [this] { ensure_proxy(); });
  if (interrupts_ > 0) send_stop();
  const auto followed = session_.run_until([this] { return settled(); });
  input_.give_terminal_back();
  if (abandoned()) return kExitCancelled;
  if (followed) return conclude();
  session_.console().note(fmt::format("lost track of job {}: {}", job, followed.error().message));
  session_.flush(kFlushLimit);
  return kExitRuntime;
}

bool AttachedJob::abandoned() const { return interrupts_ >= kInterruptsToLeave; }

void AttachedJob::on_signal(int signal) {
  if (signal == SIGUSR1 || signal == SIGUSR2) {
    if (unanswered_controls_ < kMaxUnansweredControls) control(Control::SIGNAL, signal);
    return;
  }
  if (signal == SIGTSTP) return pause_job();
  ++interrupts_;
  if (abandoned()) return session_.give_up({"interrupted"});
  send_stop();
}

void AttachedJob::send_stop() {
  if (!job_ || follower_.ended()) return;
  const bool kill = interrupts_ > 1;
  session_.console().note(kill ? fmt::format("killing job {}; interrupt again to leave at once", *job_)
                               : fmt::format("cancelling job {}; interrupt again to kill it", *job_));
  control(kill ? Control::KILL : Control::CANCEL);
}

// Ctrl-C on a rank's terminal ends only that rank. Whoever typed it wants no restart.
void AttachedJob::on_change(const pb::JobView& job) {
  const auto was_interrupted = [this](const pb::Attempt& attempt) {
    return attempt.closed_unix_ms() != 0 && attempt.ending() == "rank_failed" &&
           input_.has_interrupted(AttemptId{attempt.id()});
  };
  if (!cancelled_ && !follower_.ended() && std::ranges::any_of(job.attempts(), was_interrupted))
    control(Control::CANCEL);
  output_.update(job);
}

// Cancels a job whose node is out of our reach. It would run unseen, and rank 0 would never get its input.
void AttachedJob::on_blocked(const std::string& why) {
  if (blocked_) return;
  session_.console().note(why);
  blocked_ = true;
  control(Control::CANCEL);
}

void AttachedJob::ensure_proxy() {
  if (!wants_proxy_ || !job_ || follower_.ended()) return;
  wants_proxy_ = false;
  auto started = start_owner_proxy(session_.config().file, *job_);
  if (started) {
    proxy_ = std::move(*started);
  } else {
    session_.console().note("if suspended, this job will not outlive a restart of the watcher: " +
                            started.error().message);
  }
}

// Handles Ctrl-Z: pauses the job on every node, and then suspends this process.
void AttachedJob::pause_job() {
  if (suspension_.pending()) return;
  if (!job_ || follower_.ended()) {
    (void)raise(SIGSTOP);
    return;
  }
  ensure_proxy();
  suspension_.after(kPauseLimit, [this] { suspend({}); });
  session_.ask(control_request(*job_, Control::PAUSE), lifetime_.guard([this](const pb::Reply& reply) {
    if (suspension_.pending()) suspend(reply);
  }));
}

void AttachedJob::suspend(const std::optional<pb::Reply>& pause) {
  suspension_.cancel();
  const std::uint64_t id = raw(job_.value_or(JobId{}));
  const bool was_refused = pause && pause->outcome() != pb::Reply::OK;
  if (was_refused) {
    note_if_room(fmt::format("{}, so it goes on without this command until `fg`", pause->message()));
  } else if (pause) {
    note_if_room(fmt::format("job {} is paused on every node; `fg` or `bg` resumes it", id));
  } else {
    note_if_room(fmt::format("the watcher does not answer, so job {} may run on until `fg`", id));
  }
  // This returns once the shell lets the process continue.
  (void)raise(SIGSTOP);
  if (!was_refused) control(Control::RESUME);
}

void AttachedJob::control(Control::Verb verb, int signal) {
  if (!job_) return;
  if (verb == Control::CANCEL || verb == Control::KILL) cancelled_ = true;
  ++unanswered_controls_;
  session_.ask(control_request(*job_, verb, signal), lifetime_.guard([this, verb](const pb::Reply& reply) {
    --unanswered_controls_;
    // A stop can only be refused because the job has ended, which is about to be reported.
    if (verb == Control::SIGNAL && reply.outcome() != pb::Reply::OK) session_.console().note(reply.message());
  }));
}

bool AttachedJob::settled() {
  const Console& console = session_.console();
  if (abandoned() || out_of_time_) return true;
  if (console.failure() && !cancelled_) control(Control::CANCEL);
  if (!follower_.ended()) return false;
  if (console.failure()) return true;
  if (blocked_) return console.idle();
  if (interrupts_ > 0 && !flush_deadline_.pending()) {
    flush_deadline_.after(kFlushLimit, [this] { out_of_time_ = true; });
  }
  if (!exit_code_ && output_.finished()) exit_code_ = follower_.conclude();
  return exit_code_ && console.idle();
}

int AttachedJob::conclude() {
  if (const auto& failure = session_.console().failure()) {
    if (failure->code == EPIPE) return kExitBrokenPipe;
    note_if_room("cannot write the job's output: " + errno_text(failure->code));
    return kExitRuntime;
  }
  if (blocked_) {
    note_if_room(fmt::format("job {} was cancelled, since its output cannot arrive", follower_.job().id()));
    return kExitRuntime;
  }
  if (exit_code_ && !out_of_time_) {
    const bool is_whole = output_.whole() && !session_.console().lost_errors();
    return *exit_code_ == 0 && !is_whole ? kExitRuntime : *exit_code_;
  }
  note_if_room(
      fmt::format("job {} has ended; interrupted before all its output was written", follower_.job().id()));
  return kExitCancelled;
}

}  // namespace sc
