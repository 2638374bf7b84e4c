// Reads the file that the `scribe` program appends to. Its order is the order in which the writes happened.
#pragma once

#include <iosfwd>

#include "libbase/os/files.hpp"
#include "libbase/os/process_tree.hpp"

namespace sc::test {

struct Stamp {
  int attempt = 0;  // from 0
  int rank = 0;
  pid_t pid = 0;
  bool daemonized = false;  // written by a rank's child that left its session and ignores SIGTERM
  TimePoint time;
};

using Stamps = std::vector<Stamp>;

std::ostream& operator<<(std::ostream& stream, const Stamp& stamp);

class Journal {
 public:
  explicit Journal(Path file = "journal") : file_(std::move(file)) {}

  // The job's script. Each rank writes until the file "finish" exists, and then exits with 0.
  std::string script(std::string_view options = "") const;

  // The first stamp of each process of the attempt, once there are `count` processes.
  Stamps await_writers(int attempt, std::size_t count) const;
  // Until `count` processes of the attempt have written at least `span` from now.
  void await_progress(int attempt, std::size_t count, Duration span = {}) const;
  // Until nobody has written for `span`.
  void await_silence(Duration span = 500ms) const;
  // The first stamp since then of each process of the attempt.
  Stamps writers(int attempt, TimePoint since) const;
  // What was written after a later attempt's first stamp.
  Stamps overlaps() const;
  Stamps read() const;

 private:
  Path file_;
};

// The rank's own process among `writers`.
pid_t rank_process(const Stamps& writers, int rank);
// A rank's parent.
pid_t keeper_of(pid_t rank);
Pids living(const Stamps& writers);

}  // namespace sc::test
