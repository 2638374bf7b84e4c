// A rank that shows when it runs: it appends a stamp to a shared file every few milliseconds.
//
//   scribe FILE               writes until the file "finish" exists
//   scribe FILE --daemonize   also leaves a child that does so in its own session, and ignores SIGTERM
//   scribe FILE --once        writes one stamp, and sleeps until it is killed
#include <fcntl.h>

#include <csignal>
#include <thread>

#include "libbase/exit_codes.hpp"
#include "libbase/os/process.hpp"
#include "libbase/time/clock.hpp"

namespace sc {
namespace {

// Returns the number in an environment variable, or 0 if it is unset, as it is under another launcher.
int number_in(const char* variable) { return parse_number<int>(environment_value(variable)).value_or(0); }

// Appends a stamp in a single write, so that the file's order is the order of events.
void write_stamp(int file, bool daemonized) {
  const std::string line = fmt::format("{} {} {} {:d} {}\n", number_in("SCORE_RESTART_COUNT"),
                                       number_in("SCORE_RANK"), getpid(), daemonized, to_stamp(boot_now()));
  if (!write_all(file, line)) _exit(kExitFailure);
}

void write_until_finished(int file, bool daemonized) {
  while (access("finish", F_OK) != 0) {
    write_stamp(file, daemonized);
    std::this_thread::sleep_for(5ms);
  }
}

void leave_daemon(int file) {
  if (fork() != 0) return;
  setsid();
  if (fork() != 0) _exit(0);
  for (const int number : {SIGTERM, SIGHUP, SIGINT}) (void)std::signal(number, SIG_IGN);
  close_range(STDIN_FILENO, STDERR_FILENO, 0);
  write_until_finished(file, true);
  _exit(0);
}

int scribe(const Words& arguments) {
  if (arguments.empty()) return kExitUsage;
  const auto file = open_file(arguments.front(), O_WRONLY | O_CREAT | O_APPEND);
  if (!file) return kExitFailure;
  if (arguments.back() == "--once") {
    write_stamp(file->get(), false);
    pause();
    return 0;
  }
  if (arguments.back() == "--daemonize") leave_daemon(file->get());
  write_until_finished(file->get(), false);
  return 0;
}

}  // namespace
}  // namespace sc

int main(int argc, char** argv) { return sc::scribe({argv + 1, argv + argc}); }
