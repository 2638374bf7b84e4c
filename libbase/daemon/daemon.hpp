// How each of the three daemons starts, reloads and exits.
#pragma once

#include "libbase/daemon/command_line.hpp"

namespace sc {

struct DaemonStart {
  Config config;
  std::string node;  // The node's name for scored, and the host's name for the other daemons.
  std::string key;   // The secret that DaemonKind::read_key returned.
  std::map<std::string, Words> options;  // The values of the daemon's own options, by name.
};

// Reads the command line, the config and the key, and starts the log. It exits on bad usage and after --help.
//
// A daemon reloads by running its program again. No earlier check can promise that the new process will start,
// because files and ports can change in between. So the old process hands over the config and key that it ran
// on. If the new one fails before finish_start(), it runs the program once more on those, and logs why.
DaemonStart start_daemon(const DaemonKind& kind, int argc, char** argv);
void finish_start();

// Starts the flight record, which is saved in `folder`, the daemon's own locked state folder. A failure is only
// logged. `timeout` is watch.timeout, and `scale` multiplies the record's usual size.
void start_flight_recorder(const Path& folder, Duration timeout, std::uint32_t scale = 1);

// Reads the config and the key again, and refuses what a running daemon could not change to. It blocks.
Result<Config> check_reload(const Config& running);

// These two give the log a moment to drain, and exit without destructors, since a thread may be stuck in I/O.
[[noreturn]] void exit_daemon(int code);
[[noreturn]] void abort_start(const Error& error, int code);
// Runs this program's file again with the same arguments and pid. Returns only if that fails.
Error replace_daemon();

// Returns the soft limit on open files that the daemon was started with, before it raised that limit.
std::uint64_t inherited_open_file_limit();

}  // namespace sc
