// What the three daemons share: their command line, and how they start, end and replace themselves.
#pragma once

#include "libbase/daemon/command_line.hpp"

namespace sc {

struct DaemonStart {
  Config config;
  std::string node;  // scored's name; the host's name for the others
  std::string key;   // as DaemonKind::read_key gave it
};

// Reads the command line, the config and the key, and starts the log. Exits on bad usage, or after --help.
//
// A daemon reloads by running its program again. No check beforehand can promise that this will start, for the
// files and ports can change in between. So the old process hands on the config and key that it ran on. If the
// new one fails before finish_start(), it runs the program once more on those, and logs why.
DaemonStart start_daemon(const DaemonKind& kind, int argc, char** argv);
void finish_start();

// Once `folder`, the daemon's own in state_dir, is claimed. A failure is logged, and the daemon can go on.
// `scale` multiplies the usual size of the record.
void start_flight_recorder(const Path& folder, Duration timeout, std::uint32_t scale = 1);

// Reads the config and the key again, and refuses what a running daemon could not change to. It blocks.
Result<Config> check_reload(const Config& running);

// These give the log a moment, and run no destructors: a thread may be stuck on a disk or a pipe.
[[noreturn]] void exit_daemon(int code);
[[noreturn]] void abort_start(const Error& error, int code);
// Runs this program's file again with the same arguments and pid. Returns only if that fails.
Error replace_daemon();

// The soft limit on open files that the daemon was started with, before it raised its own.
std::uint64_t inherited_open_file_limit();

}  // namespace sc
