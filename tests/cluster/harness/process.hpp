// A child process of the test, with its output captured. The Workspace kills any that is left running.
#pragma once

#include <iosfwd>
#include <optional>

#include "libbase/os/files.hpp"
#include "tests/cluster/harness/await.hpp"

namespace sc::test {

struct Outcome {
  int code = 0;  // The exit code, or minus the signal that killed the process.
  std::string out;
  std::string err;
};

std::ostream& operator<<(std::ostream& stream, const Outcome& outcome);

// By default, a process reads /dev/null and its output is captured. These descriptors replace that.
struct Streams {
  int in = -1;
  int out = -1;
  int err = -1;
  std::string log;  // If set, standard error is appended to logs/NAME, which a failing test prints.
};

class Process {
 public:
  explicit Process(const Words& argv, const Streams& streams = {});

  pid_t pid() const { return pid_; }
  bool running();
  void signal(int number);
  // Sends SIGKILL, and waits for the process to end.
  void kill();
  Outcome wait(Duration limit = kDeadline);

  // These return what the process has written so far.
  std::string out() const;
  std::string err() const;
  void await_out(std::string_view text) const;
  void await_err(std::string_view text) const;

 private:
  std::string command_;
  Fd out_;
  Fd err_;
  pid_t pid_ = 0;
  std::optional<int> code_;
};

// Splits the text at blanks. There is no quoting.
Words words(std::string_view text);
Words operator+(Words left, const Words& right);
// Returns the last arguments of a `score run` whose job is a shell script.
Words shell_job(std::string_view script);
// Returns a command line that runs `argv` as a user with no privileges. Running it needs root.
Words as_nobody(const Words& argv);

Outcome run(const Words& argv);
// Runs a command, and returns its standard output. Throws if it fails.
std::string must_run(const Words& argv);

}  // namespace sc::test
