// Runs commands beside an event loop, each with a deadline, and a bounded number at once.
// It reaps every child of the process, so a process has one at most, and waits for no child in another way.
#pragma once

#include <deque>
#include <list>
#include <map>

#include "libbase/text/text.hpp"
#include "libcomm/loop/worker.hpp"

namespace sc {

struct Command {
  Words words;
  Duration limit{};
  std::string limit_name;           // the setting behind the limit, if there is one to name
  std::size_t max_output = 0;       // 0: standard output is only kept for a failure's message
  std::shared_ptr<const Fd> input;  // its standard input, if it is to have one
};

struct CommandOutcome {
  Result<> result;               // a failure says how the command ended, with the last of what it said
  std::optional<int> exit_code;  // absent if it did not start, or did not end in time
  std::string output;
};

class CommandRunner {
 public:
  using Done = std::function<void(CommandOutcome)>;

  explicit CommandRunner(EventLoop& loop);

  // The queue has no limit of its own: each caller bounds what it has waiting.
  void run(Command command, Done done);
  // Before the process exits or replaces itself: nobody would hold these to their deadline.
  void kill_all();

 private:
  struct Child {
    Child(EventLoop& loop, Done on_done) : done(std::move(on_done)), deadline(loop) {}

    Done done;
    pid_t pid = 0;
    Timer deadline;
    std::unique_ptr<FdWatch> error_pipe;
    std::string last_errors;
    std::unique_ptr<FdWatch> output_pipe;
    std::string output;
    std::size_t max_output = 0;
  };
  using Entry = std::shared_ptr<Child>;
  enum class Flow : std::uint8_t { kMore, kEmpty, kEnded };

  void start_waiting();
  void start(Command command, Done done);
  void on_spawned(const Entry& child, const Result<pid_t>& pid);
  static Flow read_some(const FdWatch* pipe, std::string& kept);
  void follow_errors(const Entry& child);
  void follow_output(const Entry& child);
  void reap();
  void on_exit(const Entry& child, int status);
  void abandon(const Entry& child, const std::string& why);
  void finish(const Entry& child, const std::string& failure, std::optional<int> exit_code = {});

  EventLoop& loop_;
  Worker spawner_;
  SignalWatch exits_;
  std::deque<std::pair<Command, Done>> waiting_;
  std::list<Entry> running_;
  // Ended, but a daemon that it started still writes to its pipe, and would die of SIGPIPE if we closed it.
  std::list<Entry> draining_;
  std::size_t spawning_ = 0;
  std::map<pid_t, int> early_exits_;  // reaped before the spawner could say whose they were
};

}  // namespace sc
