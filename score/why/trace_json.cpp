#include "score/why/trace_json.hpp"

#include <algorithm>
#include <ranges>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "libbase/ids.hpp"
#include "libbase/log_line.hpp"

namespace sc {
namespace {

using flight::Kind;

// A viewer shows each of these thread numbers as a row of its process. The event loops take the last ones.
constexpr int kLogThread = 1;
constexpr int kMarkThread = 2;
constexpr int kFirstLoopThread = 3;

// Rounds both ends alike, so that a handler stays inside the one that called it.
std::int64_t microseconds_of(Duration began, Duration length) { return (began + length) / 1us - began / 1us; }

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
    add_metadata("thread_name", thread++, "name", name);
  std::vector<const flight::ReadEntry*> kept;
  std::array<std::size_t, flight::kRings.size()> counts{};
  TimePoint end = from_stamp(record.header.last_seen);
  for (const flight::ReadEntry& entry : record.entries | std::views::reverse) {
    end = std::max(end, entry.time);
    std::size_t& count = counts[index_of(entry.ring)];
    if (count == max_entries || !is_wanted(entry.time, to_wall)) continue;
    ++count;
    kept.push_back(&entry);
  }
  // Reusing one object for each kind of entry saves a third of the time that a large trace takes.
  std::map<Kind, nlohmann::json> reused;
  for (const flight::ReadEntry* entry : kept | std::views::reverse)
    add_entry(*entry, to_wall, reused[entry->kind]);
  for (std::uint8_t number = 0; const flight::LoopState& loop : record.header.loops) {
    const TimePoint since = from_stamp(loop.busy_since);
    if (loop.busy_since != 0 && is_wanted(since, to_wall)) {
      end = std::max(end, since);
      const flight::Entry handler{Kind::kHandler, since, (end - since).count(), number};
      add_entry({handler, {}, flight::to_text(loop.handler) + " (unfinished)"}, to_wall,
                reused[Kind::kHandler]);
    }
    ++number;
  }
  if (is_wanted(end, to_wall))
    add_entry({{Kind::kMark, end}, {}, "the record ends"}, to_wall, reused[Kind::kMark]);
}

bool TraceBuilder::is_wanted(TimePoint time, Duration to_wall) const {
  return !limits_.until || time.time_since_epoch() + to_wall <= limits_.until->time_since_epoch();
}

void TraceBuilder::add_entry(const flight::ReadEntry& entry, Duration to_wall, nlohmann::json& event) {
  const Duration time = entry.time.time_since_epoch() + to_wall;
  switch (entry.kind) {
    case Kind::kHandler:
      event["dur"] = microseconds_of(time, Duration(entry.value));
      return add_event("X", entry.text, time, kFirstLoopThread + entry.loop, event);
    case Kind::kSpan:
      // Only asynchronous events may overlap.
      ++spans_;
      event["cat"] = "span";
      event["id2"]["local"] = fmt::format("{:#x}", spans_);
      add_event("b", entry.text, time, kMarkThread, event);
      return add_event("e", entry.text, time + Duration(entry.value), kMarkThread, event);
    case Kind::kMark:
      event["s"] = "t";  // The instant belongs to its thread.
      return add_event("i", entry.text, time, kMarkThread, event);
    case Kind::kGauge:
      event["args"]["value"] = entry.value;
      return add_event("C", entry.text, time, kMarkThread, event);
    case Kind::kLog:
      event["s"] = "t";
      return add_event("i", fmt::format("{}{}", level_prefix(entry.value), entry.text), time, kLogThread,
                       event);
  }
}

void TraceBuilder::add_attempts(const pb::JobView& job, WallTime now) {
  begin_process(fmt::format("job {}", JobId{job.id()}), job.name());
  add_metadata("thread_name", 1, "name", "attempts");
  for (const pb::Attempt& attempt : job.attempts()) {
    const Duration began = 1ms * attempt.started_unix_ms();
    const Duration ended = 1ms * (attempt.closed_unix_ms() != 0 ? attempt.closed_unix_ms() : to_unix_ms(now));
    nlohmann::json event{{"dur", microseconds_of(began, std::max(ended, began) - began)},
                         {"args", {{"cause", printable(attempt.cause().text())}}}};
    add_event("X", fmt::format("attempt {}", attempt.number()), began, 1, event);
  }
}

void TraceBuilder::add_missing(const std::string& whose, const std::string& why) {
  missing_[printable(whose)] = printable(why);
}

// Numbers the next run of a daemon itself, because the process ids of different hosts may collide.
void TraceBuilder::begin_process(const std::string& name, const std::string& label) {
  ++processes_;
  add_metadata("process_name", 1, "name", name);
  add_metadata("process_labels", 1, "labels", label);
}

void TraceBuilder::add_metadata(std::string_view name, int thread, const char* key, std::string_view value) {
  nlohmann::json event{{"args", {{key, printable(value)}}}};
  add_event("M", name, {}, thread, event);
}

void TraceBuilder::add_event(const char* phase, std::string_view name, Duration time, int thread,
                             nlohmann::json& event) {
  // Viewers expect thread ids to be unique across processes, as they are on one host.
  const std::size_t pid = processes_ * 10;
  event["ph"] = phase;
  event["name"] = printable(name);
  event["pid"] = pid;
  event["tid"] = pid + static_cast<std::size_t>(thread);
  event["ts"] = time / 1us;
  if (!events_.empty()) events_ += ",\n";
  events_ += event.dump();
}

std::string TraceBuilder::finish() {
  events_.insert(0, "{\"traceEvents\":[\n");
  events_ += "\n],\n\"otherData\":" + nlohmann::json{{"missing", missing_}}.dump() + "}\n";
  return std::move(events_);
}

}  // namespace sc
