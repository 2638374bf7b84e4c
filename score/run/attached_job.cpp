#include "score/run/attached_job.hpp"

#include <poll.h>

#include "score/client/report.hpp"
#include "score/run/stand_in.hpp"

namespace sc {
namespace {

using Control = pb::Request::ControlJob;

constexpr int kInterruptsToLeave = 3;
constexpr std::size_t kMaxUnansweredControls = 64;
// A short job is spared the cost of a stand-in.
constexpr Duration kStandInDelay = 250ms;
// How long Ctrl-Z waits for the watcher to pause the job.
constexpr Duration kPauseLimit = 2s;

std::vector<int> signals_to_catch() {
  std::vector<int> signals{SIGINT, SIGTERM, SIGUSR1, SIGUSR2};
  // Whoever ignores one of these means it: under nohup, the job is to outlive the terminal.
  for (const int signal : {SIGHUP, SIGTSTP}) {
    struct sigaction action{};
    sigaction(signal, nullptr, &action);
    if (action.sa_handler != SIG_IGN) signals.push_back(signal);
  }
  return signals;
}

// Goes around a console that is stuck on standard output, but never waits for standard error.
void note_if_room(std::string_view message) {
  pollfd error{STDERR_FILENO, POLLOUT, 0};
  if (poll(&error, 1, 0) == 1) print_note(message);
}

}  // namespace

AttachedJob::AttachedJob(Session& session, bool label, bool on_lasting_cluster)
    : session_(session),
      input_(session.loop(), session.console()),
      output_(session, {.label = label, .follow = true, .as_owner = true, .input = &input_}),
      follower_(session, [this](const pb::JobView& job) { output_.update(job); }),
      wants_stand_in_(on_lasting_cluster),
      stand_in_timer_(session.loop()),
      suspension_(session.loop()),
      last_words_(session.loop()),
      signals_(session.loop(), signals_to_catch(), [this](int signal) { on_signal(signal); }) {
  output_.on_blocked([this](const std::string& why) { on_blocked(why); });
}

int AttachedJob::run(const pb::Request& submit) {
  const auto reply = session_.call(submit, kOutageLimit);
  if (abandoned()) return kExitCancelled;
  if (const int code = check_reply(reply, kExitRuntime); code != 0) return code;
  return follow(JobId{reply->job().id()});
}

bool AttachedJob::abandoned() const { return interrupts_ >= kInterruptsToLeave; }

int AttachedJob::follow(JobId job) {
  job_ = job;
  follower_.own(job);
  stand_in_timer_.after(kStandInDelay, [this] { ensure_stand_in(); });
  if (interrupts_ > 0) send_stop();
  const auto followed = session_.run_until([this] { return settled(); });
  if (abandoned()) return kExitCancelled;
  if (followed) return conclude();
  session_.console().note(fmt::format("lost track of job {}: {}", raw(job), followed.error().message));
  session_.flush(kLastWordsLimit);
  return kExitRuntime;
}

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
  session_.console().note(kill ? fmt::format("killing job {}; interrupt again to leave at once", raw(*job_))
                               : fmt::format("cancelling job {}; interrupt again to kill it", raw(*job_)));
  cancelled_ = true;
  control(kill ? Control::KILL : Control::CANCEL);
}

// The job would run unseen, and its rank 0 would never get its input.
void AttachedJob::on_blocked(const std::string& why) {
  if (blocked_) return;
  session_.console().note(why);
  blocked_ = true;
  cancelled_ = true;
  control(Control::CANCEL);
}

void AttachedJob::ensure_stand_in() {
  if (!wants_stand_in_ || !job_ || follower_.ended()) return;
  wants_stand_in_ = false;
  auto started = start_stand_in(session_.config().file, *job_);
  if (started) {
    stand_in_ = std::move(*started);
  } else {
    session_.console().note("if suspended, this job will not outlive a restart of the watcher: " +
                            started.error().message);
  }
}

// Ctrl-Z does to the job what it would do to a program on this host.
void AttachedJob::pause_job() {
  if (suspension_.pending()) return;
  if (!job_ || follower_.ended()) return void(raise(SIGSTOP));
  ensure_stand_in();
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
  if (console.failure() && !std::exchange(cancelled_, true)) control(Control::CANCEL);
  if (!follower_.ended()) return false;
  if (console.failure()) return true;
  if (blocked_) return console.idle();
  if (interrupts_ > 0 && !last_words_.pending()) {
    last_words_.after(kLastWordsLimit, [this] { out_of_time_ = true; });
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
