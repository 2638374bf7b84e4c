// Runs commands without blocking the event loop, each with a deadline, and a bounded number at once. It reaps
// every child of the process, so a process may have only one runner, and must not wait for children itself.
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
  std::string limit_name;           // The setting that an error names as the limit's source, if any.
  std::size_t max_output = 0;       // 0 means that standard output is kept only for a failure's message.
  std::shared_ptr<const Fd> input;  // The command's standard input. Null means /dev/null.
};

struct CommandOutcome {
  Result<> result;               // A failure says how the command ended, and quotes its last messages.
  std::optional<int> exit_code;  // It is unset if the command did not start or did not end in time.
  std::string output;
};

class CommandRunner {
 public:
  using Done = std::function<void(CommandOutcome)>;

  explicit CommandRunner(EventLoop& loop);

  // Queues a command. The queue has no limit, so each caller must bound how many it has waiting.
  void run(Command command, Done done);
  // Kills the running commands. Call it before an exit or a reload, after which nothing enforces their
  // deadlines.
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
  // These commands have ended, but a daemon that one started would die of SIGPIPE if its pipe were closed.
  std::list<Entry> draining_;
  std::size_t spawning_ = 0;
  std::map<pid_t, int> early_exits_;  // Wait statuses that were reaped before the spawner returned their pids.
};

}  // namespace sc
