#include "score/why/trace_json.hpp"

#include <algorithm>
#include <ranges>

#include <fmt/core.h>

#include "libbase/log_line.hpp"
#include "libbase/text/json_quote.hpp"

namespace sc {
namespace {

using flight::Kind;

// A process's rows. The loops follow.
constexpr int kLogThread = 1;
constexpr int kMarkThread = 2;
constexpr int kFirstLoopThread = 3;

// Both ends are rounded alike, so that a handler stays inside the one that called it.
std::string duration_field(Duration began, Duration length) {
  return fmt::format(R"(,"dur":{})", (began + length) / 1us - began / 1us);
}

std::string_view level_prefix(std::int64_t level) {
  if (level == static_cast<std::int64_t>(Level::kInfo)) return "";
  return level == static_cast<std::int64_t>(Level::kWarning) ? "WARNING " : "ERROR ";
}

}  // namespace

void TraceBuilder::add_watcher(const Runs& runs) {
  watcher_to_wall_ = Duration(runs.front().header.wall_offset);
  add_runs(runs, watcher_to_wall_, SIZE_MAX);
}

void TraceBuilder::add_daemon(const Runs& runs, std::optional<Duration> clock_offset) {
  if (clock_offset && watcher_to_wall_)
    return add_runs(runs, *clock_offset + *watcher_to_wall_, limits_.entries);
  const flight::Header& header = runs.front().header;
  if (flight::to_text(header.program) == "scored")
    unaligned_.push_back(printable(flight::to_text(header.node)));
  add_runs(runs, {}, limits_.entries);
}

void TraceBuilder::add_runs(const Runs& runs, std::optional<Duration> to_wall, std::size_t max_entries) {
  ++daemons_;
  for (const flight::Record& run : runs) {
    // An offset says nothing about the clock of an earlier boot.
    const bool is_aligned = to_wall && run.header.boot_id == runs.front().header.boot_id;
    std::string label =
        fmt::format("process {}, {}", run.header.pid, is_aligned ? "watcher's clock" : "own wall clock");
    if (run.torn > 0) label += fmt::format(", {} torn", run.torn);
    begin_process(fmt::format("{} {}{}", flight::to_text(run.header.program), flight::to_text(run.header.node),
                              &run == &runs.front() ? "" : " (previous run)"),
                  label);
    add_run(run, is_aligned ? *to_wall : Duration(run.header.wall_offset), max_entries);
  }
}

void TraceBuilder::add_run(const flight::Record& record, Duration to_wall, std::size_t max_entries) {
  for (int thread = kLogThread; const char* name : {"log", "marks", "loop", "second loop"})
    add_event('M', "thread_name", {}, thread++, fmt::format(R"(,"args":{{"name":"{}"}})", name));
  std::vector<const flight::ReadEntry*> kept;
  std::array<std::size_t, flight::kRings.size()> counts{};
  TimePoint end = from_stamp(record.header.last_seen);
  for (const flight::ReadEntry& entry : record.entries | std::views::reverse) {
    end = std::max(end, entry.time);
    if (is_wanted(entry.time, to_wall) && counts[index_of(entry.ring)]++ < max_entries) kept.push_back(&entry);
  }
  for (const flight::ReadEntry* entry : kept | std::views::reverse) add_entry(*entry, to_wall);
  for (int thread = kFirstLoopThread; const flight::LoopState& loop : record.header.loops) {
    const TimePoint since = from_stamp(loop.busy_since);
    if (loop.busy_since != 0 && is_wanted(since, to_wall)) {
      const Duration began = since.time_since_epoch() + to_wall;
      end = std::max(end, since);
      add_event('X', flight::to_text(loop.handler) + " (unfinished)", began, thread,
                duration_field(began, end - since));
    }
    ++thread;
  }
  if (is_wanted(end, to_wall)) add_entry({{Kind::kMark, end}, {}, "the record ends"}, to_wall);
}

bool TraceBuilder::is_wanted(TimePoint time, Duration to_wall) const {
  return !limits_.until || time.time_since_epoch() + to_wall <= limits_.until->time_since_epoch();
}

void TraceBuilder::add_entry(const flight::ReadEntry& entry, Duration to_wall) {
  constexpr std::string_view kOnItsThread = R"(,"s":"t")";
  const Duration time = entry.time.time_since_epoch() + to_wall;
  switch (entry.kind) {
    case Kind::kHandler:
      return add_event('X', entry.text, time, kFirstLoopThread + entry.loop,
                       duration_field(time, Duration(entry.value)));
    case Kind::kSpan: {
      // Only asynchronous events may overlap.
      const std::string id = fmt::format(R"(,"cat":"span","id2":{{"local":"{:#x}"}})", ++spans_);
      add_event('b', entry.text, time, kMarkThread, id);
      return add_event('e', entry.text, time + Duration(entry.value), kMarkThread, id);
    }
    case Kind::kMark: return add_event('i', entry.text, time, kMarkThread, kOnItsThread);
    case Kind::kGauge:
      return add_event('C', entry.text, time, kMarkThread,
                       fmt::format(R"(,"args":{{"value":{}}})", entry.value));
    case Kind::kLog:
      return add_event('i', fmt::format("{}{}", level_prefix(entry.value), entry.text), time, kLogThread,
                       kOnItsThread);
  }
}

void TraceBuilder::add_attempts(const pb::JobView& job, WallTime now) {
  begin_process(fmt::format("job {}", job.id()), job.name());
  add_event('M', "thread_name", {}, 1, R"(,"args":{"name":"attempts"})");
  for (const pb::Attempt& attempt : job.attempts()) {
    const Duration began = 1ms * attempt.started_unix_ms();
    const Duration ended = 1ms * (attempt.closed_unix_ms() != 0 ? attempt.closed_unix_ms() : to_unix_ms(now));
    add_event('X', fmt::format("attempt {}", attempt.number()), began, 1,
              duration_field(began, std::max(ended, began) - began) +
                  fmt::format(R"(,"args":{{"cause":{}}})", json_quote(attempt.cause().text())));
  }
}

void TraceBuilder::add_missing(const std::string& whose, const std::string& why) {
  missing_.push_back(fmt::format("{}:{}", json_quote(whose), json_quote(why)));
}

// Hosts' process ids may collide, so each run gets a number of ours.
void TraceBuilder::begin_process(const std::string& name, const std::string& label) {
  ++processes_;
  add_event('M', "process_name", {}, 1, fmt::format(R"(,"args":{{"name":{}}})", json_quote(name)));
  add_event('M', "process_labels", {}, 1, fmt::format(R"(,"args":{{"labels":{}}})", json_quote(label)));
}

// Thread ids are unique across processes too, as on one host.
void TraceBuilder::add_event(char phase, std::string_view name, Duration time, int thread,
                             std::string_view more) {
  const std::size_t pid = processes_ * 10;
  events_ +=
      fmt::format(R"({}{{"ph":"{}","name":{},"pid":{},"tid":{},"ts":{}{}}})", events_.empty() ? "" : ",\n",
                  phase, json_quote(name), pid, pid + static_cast<std::size_t>(thread), time / 1us, more);
}

std::string TraceBuilder::finish() const {
  return fmt::format("{{\"traceEvents\":[\n{}\n],\n\"otherData\":{{\"missing\":{{{}}}}}}}\n", events_,
                     join(missing_, ","));
}

}  // namespace sc
