#include "libbase/flight/flight_recorder.hpp"

#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <atomic>

#include "libbase/flight/flight_memory.hpp"
#include "libbase/time/clock.hpp"

namespace sc {
namespace {

using flight::Kind;
using flight::Ring;

// A handler that is quicker than this gets no entry, and only counts as busy time.
constexpr Duration kWorthRecording = 1ms;
// A handler, a span or a timer's delay that is this long goes into the notable ring.
constexpr Duration kSlow = 50ms;

struct GaugeState {
  std::string_view name;
  std::atomic<std::int64_t> level = 0;
  std::atomic<std::int64_t> peak = 0;
  std::int64_t recorded = -1;
};

struct Recorder {
  std::atomic<flight::Header*> header = nullptr;
  int fd = -1;
  std::atomic<const Doorbell*> bell = nullptr;
  std::atomic<std::size_t> loops = 0;
  std::atomic<std::int64_t> busy_ns = 0;
  // These are in the order of enum Gauge.
  std::array<GaugeState, 5> gauges{{{"loop delay (us)"},
                                    {"posted handlers"},
                                    {"worker jobs"},
                                    {"longest send queue (bytes)"},
                                    {"log queue"}}};
};
constinit Recorder recorder;

struct ThisLoop {
  std::size_t number = recorder.loops++;
  std::string_view handler;  // It is empty between handlers.

  bool is_watched() const { return number < flight::kMaxLoops; }
  flight::LoopState& state() const { return recorder.header.load()->loops[number]; }
};

ThisLoop& this_loop() {
  thread_local ThisLoop loop;
  return loop;
}

void record(Ring ring, const flight::Entry& entry, std::string_view text) {
  flight::Header* const header = recorder.header;
  if (header == nullptr) return;
  flight::append(*header, ring, entry, text);
  if (ring != Ring::kNotable) return;
  const Doorbell* const bell = recorder.bell.exchange(nullptr);
  if (bell != nullptr) bell->ring();
}

Ring ring_for(Duration length) { return length >= kSlow ? Ring::kNotable : Ring::kRoutine; }

}  // namespace

Result<FlightMemory> open_flight_record(const std::string& name, const flight::Header& header) {
  Fd file(memfd_create(name.c_str(), MFD_CLOEXEC));
  if (!file || ftruncate(file.get(), static_cast<off_t>(header.record_size())) != 0)
    return fail_errno("cannot make a file in memory");
  void* const memory = mmap(nullptr, header.record_size(), PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
  if (memory == MAP_FAILED) return fail_errno("cannot map a file in memory");
  recorder.fd = file.release();
  recorder.header = new (memory) flight::Header(header);
  return FlightMemory{recorder.header, recorder.fd};
}

void ring_at_next_notable(const Doorbell& bell) { recorder.bell = &bell; }

void record_span(std::string_view what, TimePoint began) {
  const Duration length = boot_now() - began;
  record(ring_for(length), {Kind::kSpan, began, length.count()}, what);
}

void record_mark(std::string_view what) { record(Ring::kRoutine, {Kind::kMark, boot_now()}, what); }

void record_log(Level level, std::string_view text) {
  record(Ring::kNotable, {Kind::kLog, boot_now(), static_cast<std::int64_t>(level)}, text);
}

void record_timer(TimePoint due) {
  if (recorder.header == nullptr) return;
  const Duration delay = boot_now() - due;
  note_peak(Gauge::kLoopDelay, delay / 1us);
  if (delay >= kSlow) record_span("late timer", due);
}

void note_peak(Gauge gauge, std::int64_t value) {
  auto& peak = recorder.gauges[static_cast<std::size_t>(gauge)].peak;
  // If two threads race here, the lower value may win, which is good enough for a gauge.
  if (value > peak) peak = value;
}

void note_change(Gauge gauge, std::int64_t change) {
  const std::int64_t before = recorder.gauges[static_cast<std::size_t>(gauge)].level.fetch_add(change);
  note_peak(gauge, before + change);
}

void record_gauges() {
  const TimePoint now = boot_now();
  record(Ring::kRoutine, {Kind::kGauge, now, recorder.busy_ns.exchange(0) / 1000}, "time in handlers (us)");
  for (GaugeState& gauge : recorder.gauges) {
    const std::int64_t peak = gauge.peak.exchange(gauge.level);
    if (peak != gauge.recorded) record(Ring::kRoutine, {Kind::kGauge, now, peak}, gauge.name);
    gauge.recorded = peak;
  }
}

Handling::Handling(std::source_location origin) {
  if (recorder.header == nullptr) return;
  const std::string_view path = origin.file_name();
  begin(fmt::format("{}:{}", path.substr(path.rfind('/') + 1), origin.line()));
}

Handling::Handling(const char* name) {
  if (recorder.header != nullptr) begin(name);
}

void Handling::begin(std::string name) {
  ThisLoop& loop = this_loop();
  if (!loop.is_watched()) return;
  began_ = boot_now();
  name_ = std::move(name);
  outer_name_ = loop.handler;
  loop.handler = name_;
  loop.state().set_handler(name_);
  if (outer_name_.empty())
    std::atomic_ref(loop.state().busy_since).store(to_stamp(began_), std::memory_order_release);
}

Handling::~Handling() {
  if (began_ == kNever) return;
  ThisLoop& loop = this_loop();
  const Duration length = boot_now() - began_;
  if (length >= kWorthRecording) {
    record(ring_for(length), {Kind::kHandler, began_, length.count(), static_cast<std::uint8_t>(loop.number)},
           loop.handler);
  }
  loop.handler = outer_name_;
  if (outer_name_.empty()) {
    std::atomic_ref(loop.state().busy_since).store(0, std::memory_order_release);
    recorder.busy_ns += length.count();
  } else {
    loop.state().set_handler(outer_name_);
  }
}

std::string flight_records() {
  struct stat info{};
  if (recorder.header == nullptr || fstat(recorder.fd, &info) != 0) return {};
  std::string bytes(static_cast<std::size_t>(info.st_size), '\0');
  bytes.resize(
      static_cast<std::size_t>(std::max<ssize_t>(pread(recorder.fd, bytes.data(), bytes.size(), 0), 0)));
  // Hide the caller's own handler, which would look like one that never returned.
  if (const ThisLoop& loop = this_loop(); loop.is_watched() && bytes.size() >= sizeof(flight::Header)) {
    const std::size_t offset = offsetof(flight::Header, loops) + loop.number * sizeof(flight::LoopState);
    bytes.replace(offset, sizeof(flight::LoopState), sizeof(flight::LoopState), '\0');
  }
  return bytes;
}

}  // namespace sc
