#include "libbase/log/log.hpp"

#include <atomic>
#include <thread>

#include <boost/log/core.hpp>
#include <boost/log/expressions/message.hpp>
#include <boost/log/sinks/async_frontend.hpp>
#include <boost/log/sinks/basic_sink_backend.hpp>
#include <boost/log/sinks/bounded_fifo_queue.hpp>
#include <boost/log/sources/logger.hpp>
#include <boost/log/sources/record_ostream.hpp>
#include <nlohmann/json.hpp>

#include "libbase/flight/flight_recorder.hpp"
#include "libbase/time/clock.hpp"

#ifdef __SANITIZE_THREAD__
extern "C" void __tsan_ignore_thread_begin();
extern "C" void __tsan_ignore_thread_end();
#endif

namespace sc {
namespace {

namespace sinks = boost::log::sinks;

constexpr std::size_t kQueuedLines = 2048;

struct LogState {
  std::string program;
  std::string own_node;
  bool json = false;
  std::optional<LogFile> file;
  std::atomic<std::int64_t> unwritten = 0;
  std::atomic<std::uint64_t> dropped = 0;
  boost::log::sources::logger_mt logger;
};

// The state is never destroyed, because the log's thread may be stuck in a write when the program ends.
LogState& state() {
  static auto* const instance = new LogState;
  return *instance;
}

std::string_view level_name(Level level) {
  switch (level) {
    case Level::kInfo: return "INFO";
    case Level::kWarning: return "WARNING";
    case Level::kError: break;
  }
  return "ERROR";
}

std::string format_line(const LogLine& line) {
  const std::string time = format_rfc3339(wall_now());
  const std::string node = printable(line.node.empty() ? state().own_node : line.node);
  const std::string message = printable(line.message);
  const std::string_view level = level_name(line.level);
  if (!state().json) return fmt::format("{} {} {}: <{}> {}\n", time, level, state().program, node, message);
  // dump() throws on invalid UTF-8, of which printable() leaves none.
  const nlohmann::ordered_json json{{"time", time},
                                    {"level", to_lower(level)},
                                    {"program", state().program},
                                    {"node", node},
                                    {"message", message}};
  return json.dump() + "\n";
}

// Writes one line. Boost's own file backend would not do, because it throws when it cannot rotate.
Result<> write_line(LogState& log, std::string_view text) {
  if (!log.file) return write_all(STDERR_FILENO, text);
  if (const auto room = log.file->make_room(text.size(), boot_now()); !room) {
    const auto note = fmt::format("the log is not being rotated: {}", room.error().message);
    (void)write_all(log.file->fd(), format_line({Level::kWarning, {}, note}));
  }
  return write_all(log.file->fd(), text);
}

// Drops a line when the queue is full, and counts it, which Boost's own drop_on_overflow does not.
struct CountAndDrop {
  template <typename Lock>
  static bool on_overflow(const boost::log::record_view& /*record*/, Lock& /*lock*/) {
    ++state().dropped;
    --state().unwritten;
    return false;
  }
  static void on_queue_space_available() {}
  static void interrupt() {}
};

class DescriptorBackend : public sinks::basic_sink_backend<sinks::synchronized_feeding> {
 public:
  static void consume(const boost::log::record_view& record) {
    LogState& log = state();
    const auto text = record[boost::log::expressions::smessage];
    if (!text || !write_line(log, *text)) {
      ++log.dropped;
    } else if (log.unwritten == 1) {
      report_drops(log);
    }
    --log.unwritten;
  }

 private:
  static void report_drops(LogState& log) {
    const std::uint64_t count = log.dropped.exchange(0);
    if (count == 0) return;
    const auto note = fmt::format("dropped {}: the log could not be written in time", count_of(count, "line"));
    if (!write_line(log, format_line({Level::kWarning, {}, note}))) log.dropped += count;
  }
};

// Queues a line, out of TSan's sight. Boost.Log counts a record's owners inside its compiled library, so TSan
// would report a race between reading and freeing the record. A suppression would not do: to match one, TSan
// loads the symbols, which stalls the daemon for a second.
void push_record(const std::string& text) {
#ifdef __SANITIZE_THREAD__
  __tsan_ignore_thread_begin();
#endif
  BOOST_LOG(state().logger) << text;
#ifdef __SANITIZE_THREAD__
  __tsan_ignore_thread_end();
#endif
}

}  // namespace

Result<> start_log(std::string program, std::string own_node, const LogSettings& settings) {
  state().program = std::move(program);
  state().own_node = std::move(own_node);
  state().json = settings.json;
  if (!settings.file.empty()) {
    auto file = LogFile::open(settings.file, settings.rotation);
    if (!file) return fail(file.error());
    state().file = std::move(*file);
  }
  using Sink =
      sinks::asynchronous_sink<DescriptorBackend, sinks::bounded_fifo_queue<kQueuedLines, CountAndDrop>>;
  boost::log::core::get()->add_sink(boost::make_shared<Sink>());
  return {};
}

void write_log(const LogLine& line) {
  record_log(line.level,
             printable(line.node.empty() ? line.message : fmt::format("<{}> {}", line.node, line.message)));
  note_peak(Gauge::kLogQueue, ++state().unwritten);
  push_record(format_line(line));
}

// This polls, because the sink's own flush() has no deadline and blocks other writers.
void flush_log(Duration wait) {
  const TimePoint deadline = boot_now() + wait;
  while (state().unwritten > 0 && boot_now() < deadline) std::this_thread::sleep_for(200us);
}

}  // namespace sc
