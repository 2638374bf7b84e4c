// One script, running on one host through a remote shell. Nothing here waits: HostShells polls it.
#pragma once

#include <poll.h>

#include "libbase/os/files.hpp"
#include "score/remote/framed_text.hpp"

namespace sc {

inline constexpr Duration kLoginLimit = 30s;
inline constexpr std::size_t kMaxShellOutput = 16 * kMiB;

struct HostCall {
  std::string name;
  Words shell;  // see shell_on()
  std::string script;
  std::optional<Duration> limit;  // for the script, once it runs
};

class HostShell {
 public:
  explicit HostShell(HostCall call);

  void start(TimePoint now);
  void add_waits(std::vector<pollfd>& waits) const;
  // Moves what bytes it can, and notices an end or a missed deadline.
  void advance(TimePoint now);

  // For the script's standard input. Only once it has spoken, or `sh` may read ahead and take this too.
  void send(std::string_view bytes) { unsent_ += bytes; }
  void close_input() { input_.reset(); }
  void lift_limit() { deadline_ = kNever; }
  void abandon(std::string why);

  const std::string& name() const { return call_.name; }
  pid_t pid() const { return pid_; }
  bool started() const { return pid_ != 0 || ended_; }
  bool logging_in() const { return started() && !ended_ && !out_.opened(); }
  bool ended() const { return ended_; }
  FramedText& out() { return out_; }
  FramedText& err() { return err_; }
  // Once it has ended, either the script's exit code, or why there is none.
  const Result<int>& outcome() const { return outcome_; }
  // Why it did not exit with 0, in the script's own last words if it had any.
  std::string trouble() const;

 private:
  std::optional<int> reported_code() const;
  void offer_script(TimePoint now);
  void write_input();
  void on_exit();
  void end(Result<int> outcome);

  HostCall call_;
  std::string mark_;
  FramedText out_, err_;
  std::string unsent_;
  std::string held_script_;  // until the shell shows that it is the one that reads
  TimePoint next_call_;
  pid_t pid_ = 0;
  Fd input_, output_, errors_, exit_;
  TimePoint deadline_ = kNever;
  bool ended_ = false;
  Result<int> outcome_;
};

}  // namespace sc
