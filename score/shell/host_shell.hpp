// Runs one script on one host through a remote shell. Nothing here blocks: HostShells polls it.
#pragma once

#include <poll.h>

#include "libbase/os/files.hpp"
#include "score/shell/framed_text.hpp"

namespace sc {

inline constexpr Duration kLoginLimit = 30s;
inline constexpr std::size_t kMaxShellOutput = 16 * kMiB;

struct HostCall {
  std::string name;
  Words shell;  // The command that shell_on() returns.
  std::string script;
  std::optional<Duration> limit;  // For the script, not counting the login.
};

class HostShell {
 public:
  explicit HostShell(HostCall call);

  void start(TimePoint now);
  void add_waits(std::vector<pollfd>& waits) const;
  // Reads and writes what it can without blocking, and notices an exit or a missed deadline.
  void advance(TimePoint now);

  // Sends bytes to the script's input. Call it only after the script has printed, or `sh` may read them.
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
  // Returns the script's exit code, or why there is none. The shell must have ended.
  const Result<int>& outcome() const { return outcome_; }
  // Says why the script did not exit with 0, using its last line of standard error if it has one.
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
  std::size_t sent_ =
      0;  // How much of unsent_ has been written. Erasing each piece would be slow for a large input.
  std::string held_script_;  // It is held back until `sh` has answered a ping.
  TimePoint next_ping_;
  pid_t pid_ = 0;
  Fd input_, output_, errors_, exit_;
  TimePoint deadline_ = kNever;
  bool ended_ = false;
  Result<int> outcome_;
};

}  // namespace sc
