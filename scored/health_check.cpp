#include "scored/health_check.hpp"

#include <sys/sysinfo.h>

#include <algorithm>

#include "libbase/log/log.hpp"
#include "libbase/os/write_probe.hpp"
#include "libbase/time/clock.hpp"
#include "scored/attempt/host_memory.hpp"
#include "scored/attempt/old_output.hpp"

namespace sc {
namespace {

constexpr Duration kProbeInterval = 1s;
// An idle node has no job that could fill the disk or lose output, so a healthy disk is left in peace for
// longer.
constexpr Duration kIdleProbeInterval = 5s;
// Reading the vitals is much of the cost of a heartbeat, so those that follow quickly share one reading.
constexpr Duration kVitalsLife = 250ms;

bool is_full(const Error& error) { return error.code == ENOSPC || error.code == EDQUOT; }

// Tries a write. On a full disk it deletes old jobs' output, which is worth less than a node that takes work.
Result<> probe_or_make_room(const Path& folder) {
  auto written = probe_write(folder);
  if (written || !is_full(written.error())) return written;
  halve_old_output(folder);
  return probe_write(folder);
}

std::string describe_write_error(const Error& error) {
  const char* state = "cannot be written";
  if (is_full(error)) state = "is full";
  if (error.code == EROFS) state = "is read-only";
  return fmt::format("its state folder {}: {}", state, error.message);
}

}  // namespace

HealthCheck::HealthCheck(EventLoop& loop, CommandRunner& commands, const Config& config, const NodeConfig& node,
                         Path state_folder, Callback on_change)
    : commands_(commands),
      command_{fill_placeholders(node.health_command, node), config.watch.command_timeout,
               "watch.command_timeout"},
      interval_(config.watch.health_interval),
      on_change_(std::move(on_change)),
      timer_(loop),
      unchecked_(!node.health_command.empty()),
      folder_(std::move(state_folder)),
      disk_(loop),
      probe_timer_(loop) {
  probe_timer_.after(0s, [this] { probe_folder(); });
  if (unchecked_) timer_.after(0s, [this] { run_command(); });
}

void HealthCheck::run_command() {
  commands_.run(command_, [this](const CommandOutcome& outcome) {
    const bool was_well = failure_.empty();
    failure_ = outcome.result ? "" : "health_command failed: " + outcome.result.error().message;
    const bool has_changed = unchecked_ || was_well != failure_.empty();
    unchecked_ = false;
    if (has_changed) on_change_();
    timer_.after(interval_, [this] { run_command(); });
  });
}

void HealthCheck::probe_folder() {
  is_probing_ = true;
  probe_timer_.after(kWriteStall, [this] {
    set_folder_trouble(fmt::format("its state folder is stalled: a write in {} has taken over {}",
                                   folder_.native(), format_duration(kWriteStall)));
  });
  disk_.run([folder = folder_] { return probe_or_make_room(folder); },
            [this](const Result<>& written) {
              is_probing_ = false;
              probed_at_ = boot_now();
              set_folder_trouble(written ? "" : describe_write_error(written.error()));
              probe_timer_.after(is_idle_ && written ? kIdleProbeInterval : kProbeInterval,
                                 [this] { probe_folder(); });
            });
}

void HealthCheck::set_idle(bool is_idle) {
  const bool was_idle = std::exchange(is_idle_, is_idle);
  if (!was_idle || is_idle || is_probing_ || !folder_trouble_.empty()) return;
  // The new attempt has just made its own files, so a probe now would only slow its launch.
  probe_timer_.at(std::min(probed_at_ + kIdleProbeInterval, boot_now() + kProbeInterval),
                  [this] { probe_folder(); });
}

void HealthCheck::set_folder_trouble(std::string trouble) {
  if (trouble == folder_trouble_) return;
  folder_trouble_ = std::move(trouble);
  if (folder_trouble_.empty()) {
    log(Level::kInfo, "its state folder can be written again");
  } else {
    log(Level::kError, "taking no new work, for {}", folder_trouble_);
  }
  on_change_();
}

void HealthCheck::describe(pb::Heartbeat& heartbeat) {
  set_idle(heartbeat.attempts().empty());
  heartbeat.set_health_unchecked(unchecked_);
  heartbeat.set_ill_health(folder_trouble_.empty() ? failure_ : folder_trouble_);
  // Whether a job can start again depends on the memory that its last attempt has freed.
  const bool has_any_ended =
      std::ranges::count(heartbeat.attempts(), pb::AttemptReport::ENDED, &pb::AttemptReport::phase) > 0;
  if (has_any_ended || boot_now() >= vitals_due_) read_vitals();
  if (vitals_) *heartbeat.mutable_vitals() = *vitals_;
}

void HealthCheck::read_vitals() {
  vitals_due_ = boot_now() + kVitalsLife;
  vitals_.reset();
  const auto memory = read_host_memory();
  struct sysinfo host{};
  if (!memory || sysinfo(&host) != 0) return;
  pb::Vitals& vitals = vitals_.emplace();
  vitals.set_memory_available(memory->available);
  vitals.set_memory_total(memory->total);
  vitals.set_load(static_cast<float>(host.loads[0]) / (1U << SI_LOAD_SHIFT));
}

}  // namespace sc
