// Runs one rank in a container. Docker only starts the container. From then on the keeper deals directly with
// its first process, scentry, so that neither a lease, a stop nor the output depends on dockerd.
#pragma once

#include "libbase/time/stopwatch.hpp"
#include "scored/keeper/launch/helper_process.hpp"

namespace sc {

class RankContainer {
 public:
  struct Handlers {
    std::function<void(pb::Failure)> on_failure;
    std::function<void(int wait_status)> on_rank_exit;
    // This is called when the container's first process has connected, and when the container has gone.
    std::function<void()> on_change;
  };

  RankContainer(const pb::Launch& launch, std::uint32_t rank, const RankLauncher& launcher, Handlers handlers)
      : launch_(launch), rank_(rank), launcher_(launcher), handlers_(std::move(handlers)) {}

  // `image` is the id of the image that the nodes have agreed on.
  Result<> start(const std::string& image, const Words& command, const Words& environment,
                 const cpu_set_t& cpus, RankStreams streams);
  void set_handlers(Handlers handlers) { handlers_ = std::move(handlers); }
  bool is_starting() const { return state_ == State::kStarting; }
  // Lets the rank start if the container is ready and `may_run` is set, and enforces the deadline for starting.
  void step(bool may_run, TimePoint now);
  TimePoint next_deadline() const;
  void watch(PollSet& ready);
  void on_child_exit(pid_t pid, int wait_status);
  // Cancels the start of a rank that is not running yet.
  void call_off();
  void signal_rank(int signal);
  // These two need a rank that runs. A shell has the visitor's connection in place of a PMI socket.
  void start_tracer(const Fd& socket);
  Result<> start_shell(const Words& command, const Words& environment, const RankStreams& streams);
  bool runs() const { return state_ == State::kRunning; }

  // Returns the pid of the container's first process as the host sees it, or 0 if that is not alive.
  pid_t pid() const { return pid_; }
  // Returns whether Docker may still list the container, so that it has to be removed.
  bool may_be_listed() const { return may_be_listed_; }

 private:
  enum class State : std::uint8_t { kIdle, kStarting, kRunning, kOver };

  Result<> listen_for_entry(Words& client_environment);
  void accept_caller();
  void check_caller();
  Result<> give_to_user(const RankStreams& streams) const;
  Result<> hand_over();
  void read_report();
  void on_gone();
  void fail_to_start(pb::Failure::Kind kind, std::string_view why);
  void end_rank(int wait_status);

  const pb::Launch& launch_;
  std::uint32_t rank_;
  const RankLauncher& launcher_;
  Handlers handlers_;

  State state_ = State::kIdle;
  HelperProcess client_;
  Stopwatch starting_;
  std::string token_;
  std::uint64_t proof_ = 0;
  Words variables_;
  cpu_set_t cpus_{};
  RankStreams streams_;
  std::string waiting_signals_;
  Fd listener_;
  Fd caller_;  // A connection that has not yet sent the token.
  Fd entry_;
  Fd pidfd_;
  pid_t pid_ = 0;
  bool may_be_listed_ = false;
};

}  // namespace sc
