#include "tests/cluster/harness/journal.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <sstream>

#include "libbase/time/clock.hpp"
#include "tests/cluster/harness/await.hpp"
#include "tests/cluster/harness/workspace.hpp"

namespace sc::test {

std::ostream& operator<<(std::ostream& stream, const Stamp& stamp) {
  return stream << fmt::format("attempt {} rank {} pid {}{}", stamp.attempt, stamp.rank, stamp.pid,
                               stamp.daemonized ? " (daemonized)" : "");
}

std::string Journal::script(std::string_view options) const {
  return fmt::format("exec scribe {} {}", file_.native(), options);
}

Stamps Journal::read() const {
  Stamps stamps;
  const std::string text = contents(file_);
  std::istringstream complete_lines(text.substr(0, text.rfind('\n') + 1));
  Stamp stamp;
  std::int64_t time = 0;
  while (complete_lines >> stamp.attempt >> stamp.rank >> stamp.pid >> stamp.daemonized >> time) {
    stamp.time = from_stamp(time);
    stamps.push_back(stamp);
  }
  return stamps;
}

Stamps Journal::writers(int attempt, TimePoint since) const {
  Stamps first;
  std::set<pid_t> seen;
  for (const Stamp& stamp : read()) {
    if (stamp.attempt == attempt && stamp.time >= since && seen.insert(stamp.pid).second)
      first.push_back(stamp);
  }
  return first;
}

Stamps Journal::await_writers(int attempt, std::size_t count) const {
  await(fmt::format("{} processes of attempt {} to write", count, attempt),
        [&] { return writers(attempt, {}).size() >= count; });
  return writers(attempt, {});
}

void Journal::await_progress(int attempt, std::size_t count, Duration span) const {
  const TimePoint since = boot_now() + span;
  await(fmt::format("{} processes of attempt {} to go on writing", count, attempt),
        [&] { return boot_now() >= since && writers(attempt, since).size() >= count; });
}

void Journal::await_silence(Duration span) const {
  await("the ranks to stop writing", [&] {
    const TimePoint now = boot_now();
    const Stamps stamps = read();
    return !stamps.empty() && now - stamps.back().time > span;
  });
}

Stamps Journal::overlaps() const {
  Stamps late;
  int latest = 0;
  for (const Stamp& stamp : read()) {
    if (stamp.attempt < latest) late.push_back(stamp);
    latest = std::max(latest, stamp.attempt);
  }
  return late;
}

Duration Journal::longest_silence(TimePoint since) const {
  std::map<pid_t, TimePoint> last;
  Duration longest{};
  for (const Stamp& stamp : read()) {
    if (stamp.time < since) continue;
    longest = std::max(longest, stamp.time - last.try_emplace(stamp.pid, since).first->second);
    last[stamp.pid] = stamp.time;
  }
  return longest;
}

pid_t rank_process(const Stamps& writers, int rank) {
  for (const Stamp& stamp : writers) {
    if (stamp.rank == rank && !stamp.daemonized) return stamp.pid;
  }
  throw std::runtime_error(fmt::format("rank {} has not written", rank));
}

pid_t keeper_of(pid_t rank) {
  const pid_t parent = inspect_process(rank).value_or(ProcessInfo{}).parent;
  if (inspect_process(parent).value_or(ProcessInfo{}).name != "sckeeper") {
    throw std::runtime_error(fmt::format("the parent of pid {} is not sckeeper", rank));
  }
  return parent;
}

Pids living(const Stamps& writers) {
  Pids pids;
  for (const Stamp& stamp : writers) {
    if (is_alive(stamp.pid)) pids.push_back(stamp.pid);
  }
  return pids;
}

}  // namespace sc::test
