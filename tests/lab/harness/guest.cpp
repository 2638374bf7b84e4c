#include "tests/lab/harness/guest.hpp"

#include <fcntl.h>

#include <cstdlib>
#include <sstream>

#include "tests/cluster/harness/workspace.hpp"
#include "tests/lab/harness/qemu.hpp"

namespace sc::test {
namespace {

// Returns the number in a file, or nothing until the guest has written the whole line.
std::optional<int> number_in(const Path& file) {
  const Words written = lines(contents(file));
  return written.empty() ? std::nullopt : parse_number<int>(written.front());
}

}  // namespace

GuestProcess Guest::start(std::string_view script) const {
  std::string folder = ring_ / "commands/XXXXXX";
  check_call(mkdtemp(folder.data()) == nullptr ? -1 : 0, "make a folder in " + ring_.native());
  write_file(Path(folder) / "script", script);
  const Fd port = must(open_file(guest_folder(ring_, name_) / "commands.in", O_WRONLY | O_NONBLOCK));
  must(write_all(port.get(), Path(folder).filename().native() + "\n"));
  return {*this, folder};
}

Outcome Guest::run(std::string_view script, Duration limit) const { return start(script).wait(limit); }

std::string Guest::must_run(std::string_view script) const { return start(script).must_succeed(); }

void Guest::pause() const { tell_qemu(ring_, name_, "stop"); }
void Guest::resume() const { tell_qemu(ring_, name_, "cont"); }

void Guest::set_carrier(const Interface& interface, bool on) const {
  tell_qemu(ring_, name_, "set_link", fmt::format(R"({{"name": "{}", "up": {}}})", interface.name, on));
}

std::size_t Guest::boots() const { return lines(contents(guest_folder(ring_, name_) / "boots")).size(); }

void Guest::await_boots(std::size_t count) const {
  await(name_ + " to boot", [&] { return boots() >= count; }, 2 * kGuestDeadline);
}

pid_t GuestProcess::pid() const {
  await(description() + " to start", [&] { return number_in(folder_ / "pid").has_value(); }, kGuestDeadline);
  return *number_in(folder_ / "pid");
}

bool GuestProcess::running() const { return !number_in(folder_ / "code"); }

void GuestProcess::signal(int number) const { guest_.must_run(fmt::format("kill -{} {}", number, pid())); }

Outcome GuestProcess::wait(Duration limit) const {
  await(description() + " to end", [&] { return !running(); }, limit);
  return {*number_in(folder_ / "code"), out(), err()};
}

std::string GuestProcess::must_succeed() const {
  Outcome outcome = wait();
  if (outcome.code == 0) return std::move(outcome.out);
  std::ostringstream report;
  report << description() << " failed: " << outcome;
  throw std::runtime_error(report.str());
}

std::string GuestProcess::out() const { return contents(folder_ / "out"); }
std::string GuestProcess::err() const { return contents(folder_ / "err"); }

void GuestProcess::await_out(std::string_view text) const {
  const auto printed = [&] {
    const bool ended = !running();
    if (contains(out(), text)) return true;
    if (ended) throw std::runtime_error(fmt::format("{} ended without `{}`: {}", description(), text, err()));
    return false;
  };
  await(fmt::format("`{}` from {}", printable(text), description()), printed, kGuestDeadline);
}

std::string GuestProcess::description() const {
  return fmt::format("`{}` on {}", printable(contents(folder_ / "script"), 200), guest_.name());
}

}  // namespace sc::test
