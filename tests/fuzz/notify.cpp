// Fuzzes a rank's sd_notify messages, and checks that only the exact lines of the protocol count. In the input,
// an empty line ends a datagram.
#include "libcomm/job/plan.hpp"
#include "scored/core/progress_core.hpp"
#include "tests/fuzz/target.hpp"

namespace sc::fuzz {
namespace {

constexpr Duration kTimeout = 10s;
constexpr Duration kPause = 4s;  // This much time passes after each datagram.

ProgressCore running_core() {
  pb::Launch launch;
  add_row(launch, {0, 1});
  launch.mutable_spec()->set_hang_timeout(kTimeout.count());
  ProgressCore core(launch, 0);
  core.set_running(true, {});
  return core;
}

// Works out what the rank has said so far in another way than the core does: it cuts nothing into lines.
struct Model {
  std::optional<TimePoint> last_ping;
  bool has_watchdog = false;
  bool stopping = false;
  bool gave_up = false;

  void hear(std::string_view datagram, TimePoint now) {
    const std::string lines = fmt::format("\n{}\n", datagram);
    const auto has = [&](std::string_view part) { return lines.find(part) != std::string::npos; };
    if (has("\nREADY=1\n") || has("\nWATCHDOG=1\n")) last_ping = now;
    has_watchdog |= has("\nWATCHDOG=");
    stopping |= has("\nSTOPPING=1\n");
    gave_up |= has("\nWATCHDOG=trigger\n");
  }

  bool is_silent(TimePoint now) const {
    return !stopping && (gave_up || (last_ping && now - *last_ping >= kTimeout));
  }
};

void check_notices(std::string_view input) {
  ProgressCore core = running_core();
  Model model;
  for (TimePoint now; !input.empty();) {
    const std::string_view datagram = input.substr(0, input.find("\n\n"));
    input.remove_prefix(std::min(datagram.size() + 2, input.size()));
    core.on_notice(0, datagram, now);
    model.hear(datagram, now);
    now += kPause;

    const pb::Progress report = core.report(now);
    require(report.seen() == model.last_ping.has_value(), "only a ping is progress", datagram);
    require(report.overdue() == (now - model.last_ping.value_or(TimePoint()) >= kTimeout),
            "only a ping puts off the timeout", datagram);
    require(report.has_watchdog() == model.has_watchdog, "WATCHDOG= promises more messages", datagram);
    require(report.silent_rank().empty() != model.is_silent(now), "a silent rank is named, no other", datagram);
    require(core.next_deadline(now) > now, "the keeper does not spin", datagram);
  }
}

}  // namespace
}  // namespace sc::fuzz

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  sc::fuzz::check_notices(sc::fuzz::as_text(data, size));
  return 0;
}
