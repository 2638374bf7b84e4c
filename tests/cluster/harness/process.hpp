// A child of the test, with its output captured. The Workspace kills any that is left running.
#pragma once

#include <iosfwd>
#include <optional>

#include "libbase/os/files.hpp"
#include "tests/cluster/harness/await.hpp"

namespace sc::test {

struct Outcome {
  int code = 0;  // the exit code, or minus the signal that killed the process
  std::string out;
  std::string err;
};

std::ostream& operator<<(std::ostream& stream, const Outcome& outcome);

// Descriptors to use in place of /dev/null and the captures.
struct Streams {
  int in = -1;
  int out = -1;
  int err = -1;
  std::string log;  // appends standard error to logs/NAME, which a failing test prints
};

class Process {
 public:
  explicit Process(const Words& argv, const Streams& streams = {});

  pid_t pid() const { return pid_; }
  bool running();
  void signal(int number);
  // SIGKILL, and waits for the end.
  void kill();
  Outcome wait(Duration limit = kDeadline);

  // What it has written so far.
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

// Splits at blanks; there is no quoting.
Words words(std::string_view text);
Words operator+(Words left, const Words& right);
// The arguments that end `score run` when the job is a shell script.
Words shell_job(std::string_view script);
// The command line that runs `argv` as a user with no privileges. Needs root.
Words as_nobody(const Words& argv);

Outcome run(const Words& argv);
// Its standard output. Throws if it fails.
std::string must_run(const Words& argv);

}  // namespace sc::test
