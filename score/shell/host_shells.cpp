#include "score/shell/host_shells.hpp"

#include <algorithm>
#include <csignal>

#include "libbase/text/hostlist.hpp"
#include "libbase/time/clock.hpp"
#include "score/client/process_settings.hpp"
#include "score/client/report.hpp"

namespace sc {
namespace {

constexpr std::ptrdiff_t kMaxLogins = 64;
constexpr Duration kFirstReminder = 5s;

}  // namespace

HostShells::HostShells(std::vector<HostCall> calls, std::function<void(pid_t)> on_start)
    : on_start_(std::move(on_start)) {
  for (auto& call : calls) shells_.emplace_back(std::move(call));
  // If SIGCHLD were ignored, as it may be by inheritance, the exit codes would be lost.
  (void)std::signal(SIGCHLD, SIG_DFL);
  raise_open_file_limit();
}

void HostShells::step(Duration wait, int also) {
  auto logins = std::ranges::count_if(shells_, &HostShell::logging_in);
  std::vector<pollfd> waits{{also, POLLIN, 0}};
  for (HostShell& shell : shells_) {
    if (!shell.started() && logins < kMaxLogins) {
      ++logins;
      shell.start(boot_now());
      if (on_start_ && !shell.ended()) on_start_(shell.pid());
    }
    shell.add_waits(waits);
  }
  poll(waits.data(), waits.size(), static_cast<int>(wait / 1ms));
  for (HostShell& shell : shells_) shell.advance(boot_now());
}

bool HostShells::ended() const { return std::ranges::all_of(shells_, &HostShell::ended); }

void HostShells::finish() {
  for (const TimePoint reminder = boot_now() + kFirstReminder; !ended() && boot_now() < reminder;) step();
  if (!ended()) print_note("still waiting for " + fold_hostlist(running()));
  while (!ended()) step();
}

Words HostShells::succeeded(HostMessages& failures) const {
  Words names;
  for (const HostShell& shell : shells_) {
    if (shell.outcome() == 0) {
      names.push_back(shell.name());
    } else {
      failures.push_back({shell.name(), shell.trouble()});
    }
  }
  return names;
}

Words HostShells::running() const {
  Words names;
  for (const HostShell& shell : shells_) {
    if (!shell.ended()) names.push_back(shell.name());
  }
  return names;
}

}  // namespace sc
