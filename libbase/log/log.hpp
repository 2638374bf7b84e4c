// The daemons' log. Writing never blocks: lines wait in a bounded queue for the log's own thread, and those
// that do not fit are dropped and counted.
#pragma once

#include "libbase/log/log_file.hpp"
#include "libbase/log_line.hpp"

namespace sc {

struct LogSettings {
  Path file;  // Empty means standard error.
  Rotation rotation;
  bool json = false;
};

Result<> start_log(std::string program, std::string own_node, const LogSettings& settings);
void write_log(const LogLine& line);
// Waits until the queue is written, or `wait` has passed.
void flush_log(Duration wait);

template <typename... Args>
void log(Level level, fmt::format_string<Args...> format, Args&&... args) {
  write_log({level, {}, fmt::format(format, std::forward<Args>(args)...)});
}

}  // namespace sc
