// Reads the journal, a file to which ranks that run the `scribe` program append stamps. The stamps are in the
// order in which they were written, so the journal shows which attempt ran when.
#pragma once

#include <iosfwd>

#include "libbase/os/files.hpp"
#include "libbase/os/process_tree.hpp"

namespace sc::test {

struct Stamp {
  int attempt = 0;  // Counted from 0.
  int rank = 0;
  pid_t pid = 0;
  bool daemonized = false;  // Whether the writer is a rank's child that left its session and ignores SIGTERM.
  TimePoint time;
};

using Stamps = std::vector<Stamp>;

std::ostream& operator<<(std::ostream& stream, const Stamp& stamp);

class Journal {
 public:
  explicit Journal(Path file = "journal") : file_(std::move(file)) {}

  // Returns a job's script in which each rank writes stamps until the file "finish" exists, and then exits with
  // 0.
  std::string script(std::string_view options = "") const;

  // Waits until `count` processes of the attempt have written, and returns the first stamp of each.
  Stamps await_writers(int attempt, std::size_t count) const;
  // Waits until `count` processes of the attempt have each written a stamp at least `span` after this call.
  void await_progress(int attempt, std::size_t count, Duration span = {}) const;
  // Waits until no process has written for `span`.
  void await_silence(Duration span = 500ms) const;
  // Returns, for each process of the attempt, its first stamp after `since`.
  Stamps writers(int attempt, TimePoint since) const;
  // Returns the stamps that an attempt wrote after a later attempt's first stamp.
  Stamps overlaps() const;
  // Returns the longest time after `since` for which one of the processes wrote nothing.
  Duration longest_silence(TimePoint since) const;
  Stamps read() const;

 private:
  Path file_;
};

// Returns the rank's own process among `writers`, as opposed to its daemonized child.
pid_t rank_process(const Stamps& writers, int rank);
// Returns a rank's keeper, which is its parent.
pid_t keeper_of(pid_t rank);
Pids living(const Stamps& writers);

}  // namespace sc::test
