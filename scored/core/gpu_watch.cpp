#include "scored/core/gpu_watch.hpp"

#include <algorithm>
#include <array>
#include <ranges>

#include "libbase/text/text.hpp"
#include "libbase/text/units.hpp"
#include "libbase/time/backoff.hpp"
#include "libcomm/job/job_spec.hpp"

namespace sc {
namespace {

constexpr Duration kSampleInterval = 1s;
constexpr Duration kLeftoverInterval = 100ms;
constexpr Backoff kHelperRetries{1s, 1min};
constexpr std::size_t kMaxLastingFaults = 16;
// The driver's own use of memory varies by less than this, and one CUDA context takes more.
constexpr std::uint64_t kMemoryMargin = 128 * kMiB;

// These are the Xids after which NVIDIA's catalog has the GPU reset or the host rebooted. The others either are
// the application's own fault, such as 13, 31 and 43, or leave the GPU usable. Those are only logged.
constexpr auto kFatalXids = std::to_array<std::pair<std::uint64_t, std::string_view>>({
    {48, "a double-bit ECC error"},
    {62, "its microcontroller has halted"},
    {64, "it could not retire bad memory"},
    {74, "an NVLink error"},
    {79, "it has fallen off the bus"},
    {95, "an uncontained memory error"},
    {119, "its GSP does not answer"},
    {120, "an error of its GSP"},
    {140, "an unrecovered ECC error"},
    {143, "it failed to initialize"},
});

pb::GpuFault make_gpu_fault(const std::string& gpu, const std::string& text, std::uint64_t id = 0) {
  pb::GpuFault fault;
  fault.set_gpu(gpu);
  fault.set_text(text);
  fault.set_id(id);
  return fault;
}

}  // namespace

GpuWatch::Action GpuWatch::next_action(TimePoint now) {
  if (now < next_deadline()) return Action::kNone;
  if (asked_at_ == kNever) {
    asked_at_ = now;
    has_ended_since_asking_ = false;
    return Action::kAsk;
  }
  is_killed_ = true;
  set_driver_trouble("hangs: a call has taken over " + format_duration(call_limit_));
  return Action::kKill;
}

TimePoint GpuWatch::next_deadline() const {
  if (asked_at_ == kNever) return ask_at_;
  return is_killed_ ? kNever : asked_at_ + call_limit_;
}

void GpuWatch::on_sample(const pb::HardwareSample& sample, TimePoint now) {
  asked_at_ = kNever;
  is_killed_ = false;
  set_driver_trouble({});
  has_news_ = has_news_ || is_unread_;
  is_unread_ = has_ended_since_asking_ && !sample.is_last();

  const std::uint64_t id = std::hash<std::string>()(sample.hardware().SerializeAsString()) | 1U;
  if (id != hardware_id_) {
    has_news_ = true;
    hardware_id_ = id;
    hardware_ = sample.hardware();
    if (!hardware_.driver_error().empty())
      log_.push_back({Level::kWarning, {}, "NVML lists no GPUs: " + hardware_.driver_error()});
  }

  const auto faults_before = std::exchange(present_faults_, {});
  const auto leftovers_before = std::ranges::count_if(readings_, &pb::GpuReading::has_leftovers);
  readings_.clear();
  for (const pb::GpuSample& gpu : sample.gpus()) {
    find_faults(gpu);
    readings_.push_back(gpu.reading());
    readings_.back().set_has_leftovers(has_leftovers(gpu, now));
  }
  const auto leftovers = std::ranges::count_if(readings_, &pb::GpuReading::has_leftovers);
  if (leftovers != leftovers_before ||
      !std::ranges::equal(faults_before, present_faults_, same_message<pb::GpuFault>))
    has_news_ = true;

  // A driver that is installed but not loaded may yet come, as at boot.
  failures_ = sample.gpus().empty() ? failures_ + 1 : 0;
  ask_at_ = now + (leftovers > 0 ? kLeftoverInterval : kSampleInterval);
  if (failures_ > 0) ask_at_ = now + kHelperRetries.delay(failures_ - 1);
  if (is_unread_) ask_at_ = now;
  if (sample.is_last()) ask_at_ = kNever;
}

void GpuWatch::find_faults(const pb::GpuSample& gpu) {
  const std::string& id = gpu.reading().id();
  for (const std::uint64_t xid : gpu.xids()) {
    const auto* fatal = std::ranges::find_if(kFatalXids, [&](const auto& known) { return known.first == xid; });
    if (fatal != kFatalXids.end()) {
      next_fault_id_ += 2;
      add_lasting_fault(id, fmt::format("reported Xid {}: {}", xid, fatal->second), next_fault_id_ | 1U);
    } else {
      log_.push_back(
          {Level::kInfo, {}, fmt::format("GPU {} reported Xid {}, which leaves it usable", id, xid)});
    }
  }
  if (gpu.ecc_errors() > 0) {
    // The id follows from the count, so that what the owner has excused stays so when scored restarts.
    const std::string text = "has had " + count_of(gpu.ecc_errors(), "uncorrectable ECC error");
    add_lasting_fault(id, text, std::hash<std::string>()(gpu.uuid() + text) | 1U);
  }
  if (gpu.is_lost()) present_faults_.push_back(make_gpu_fault(id, "has fallen off the bus"));
  if (gpu.needs_reset()) present_faults_.push_back(make_gpu_fault(id, "needs a reset"));
}

void GpuWatch::add_lasting_fault(const std::string& gpu, const std::string& text, std::uint64_t id) {
  if (std::ranges::count(lasting_faults_, id, &pb::GpuFault::id) > 0) return;
  // A fault that happens again takes the place of its last report, under its new id.
  std::erase_if(lasting_faults_,
                [&](const pb::GpuFault& old) { return old.gpu() == gpu && old.text() == text; });
  if (lasting_faults_.size() >= kMaxLastingFaults) lasting_faults_.erase(lasting_faults_.begin());
  lasting_faults_.push_back(make_gpu_fault(gpu, text, id));
  log_.push_back({Level::kError, {}, fmt::format("GPU {} {}", gpu, text)});
  has_news_ = true;
}

bool GpuWatch::has_leftovers(const pb::GpuSample& gpu, TimePoint now) {
  const auto [entry, is_new] = memory_.try_emplace(gpu.reading().id());
  Memory& memory = entry->second;
  memory.unowned = gpu.unowned_memory();
  memory.usual = is_new ? memory.unowned : std::min(memory.usual, memory.unowned);
  if (memory.unowned <= memory.usual + kMemoryMargin && !is_unread_) memory.awaited_until = TimePoint::min();
  if (now >= memory.awaited_until) memory.awaited_until = TimePoint::min();
  return now < memory.awaited_until;
}

void GpuWatch::on_helper_gone(const std::string& why, TimePoint now) {
  if (ask_at_ == kNever) return;
  if (!is_killed_) log_.push_back({Level::kError, {}, "cannot read the cores and GPUs: " + why});
  // One crash may be chance. A host that is not known to have GPUs has none that could be ill.
  if (!is_killed_ && failures_ > 0 && !hardware_.installed().empty())
    set_driver_trouble("cannot be read: " + why);
  has_news_ = has_news_ || is_unread_;
  is_unread_ = false;
  asked_at_ = kNever;
  is_killed_ = false;
  ask_at_ = now + kHelperRetries.delay(failures_);
  ++failures_;
}

void GpuWatch::set_driver_trouble(std::string trouble) {
  if (trouble == driver_trouble_) return;
  has_news_ = true;
  driver_trouble_ = std::move(trouble);
  if (driver_trouble_.empty()) return log_.push_back({Level::kInfo, {}, "the GPU driver answers again"});
  log_.push_back({Level::kError, {}, "the GPU driver " + driver_trouble_});
  readings_.clear();
}

void GpuWatch::on_attempt_started() {
  for (Memory& memory : memory_ | std::views::values) {
    if (memory.awaited_until == TimePoint::min()) memory.usual = memory.unowned;
  }
}

void GpuWatch::on_attempt_ended(TimePoint now) {
  // A sample that is under way may be the first to show any GPU, and is too old all the same.
  has_ended_since_asking_ = true;
  if (readings_.empty()) return;
  is_unread_ = true;
  ask_at_ = std::min(ask_at_, now);
  for (Memory& memory : memory_ | std::views::values) memory.awaited_until = now + memory_deadline_;
}

void GpuWatch::describe(pb::Heartbeat& heartbeat) const {
  heartbeat.set_hardware_id(hardware_id_);
  if (hardware_id_ != 0 && hardware_id_ != watchers_hardware_id_) *heartbeat.mutable_hardware() = hardware_;
  heartbeat.set_gpus_unread(is_unread_ && driver_trouble_.empty());
  for (const pb::GpuReading& reading : readings_) *heartbeat.mutable_vitals()->add_gpus() = reading;
  auto& faults = *heartbeat.mutable_gpu_faults();
  faults.Add(lasting_faults_.begin(), lasting_faults_.end());
  faults.Add(present_faults_.begin(), present_faults_.end());
  if (!driver_trouble_.empty()) *faults.Add() = make_gpu_fault("", driver_trouble_);
}

}  // namespace sc
