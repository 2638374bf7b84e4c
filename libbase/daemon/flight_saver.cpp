#include "libbase/daemon/flight_saver.hpp"

#include <fcntl.h>
#include <poll.h>

#include <atomic>
#include <csignal>
#include <thread>

#include "libbase/flight/flight_recorder.hpp"
#include "libbase/log/log.hpp"
#include "libbase/time/clock.hpp"

namespace sc {
namespace {

using flight::Ring;

constexpr Duration kQuietInterval = 1s;
// This interval applies while notable entries keep coming.
constexpr Duration kBusyInterval = 50ms;
constexpr Duration kRetryInterval = 10s;
constexpr Duration kCrashWait = 200ms;

Result<> write_at(int fd, std::string_view bytes, std::size_t offset) {
  while (!bytes.empty()) {
    const ssize_t count = pwrite(fd, bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (count < 0) return fail(Error{errno_text(errno), errno});
    bytes.remove_prefix(static_cast<std::size_t>(count));
    offset += static_cast<std::size_t>(count);
  }
  return {};
}

class Saver {
 public:
  Saver(const FlightMemory& memory, Path folder) : memory_(memory), folder_(std::move(folder)) {}

  [[noreturn]] void run() {
    keep_previous();
    for (std::uint64_t notable = 0;;) {
      const std::uint64_t asked = asked_;
      const std::uint64_t notable_before = notable;
      notable = written(Ring::kNotable);
      const bool is_busy = notable != notable_before;
      const bool saved = save_or_warn();
      served_ = asked;
      if (saved && !is_busy) ring_at_next_notable(bell_);
      const Duration interval = is_busy || written(Ring::kNotable) != notable ? kBusyInterval : kQuietInterval;
      pollfd wait{bell_.fd(), POLLIN, 0};
      if (poll(&wait, 1, static_cast<int>((saved ? interval : kRetryInterval) / 1ms)) > 0) bell_.clear();
    }
  }

  void await_save(Duration wait) {
    const TimePoint deadline = boot_now() + wait;
    const std::uint64_t ticket = ++asked_;
    bell_.ring();
    while (served_ < ticket && boot_now() < deadline) std::this_thread::sleep_for(100us);
  }

 private:
  std::uint64_t written(Ring ring) const { return std::atomic_ref(memory_.header->written[index_of(ring)]); }

  // Renames the previous run's file, and loads it into the memory file behind this run's record.
  void keep_previous() const {
    // A run that saved nothing must not replace the record of the run before it.
    if (read_file(folder_ / flight::kFile).value_or("").starts_with(flight::kMagic))
      (void)rename((folder_ / flight::kFile).c_str(), (folder_ / flight::kPreviousFile).c_str());
    if (const auto previous = read_file(folder_ / flight::kPreviousFile))
      (void)write_at(memory_.fd, *previous, memory_.header->record_size());
  }

  bool save_or_warn() {
    const auto saved = save();
    if (!saved && !warned_) {
      log(Level::kWarning, "the flight record is kept in memory only, until it can be saved in {}: {}",
          folder_.native(), saved.error().message);
    }
    warned_ = !saved;
    return saved.has_value();
  }

  Result<> save() {
    if (!file_) {
      auto opened = open_file(folder_ / flight::kFile, O_WRONLY | O_CREAT | O_TRUNC);
      if (!opened) return fail(opened.error());
      file_ = std::move(*opened);
    }
    return copy(0, sizeof(flight::Header))
        .and_then([this] { return save_ring(Ring::kRoutine); })
        .and_then([this] { return save_ring(Ring::kNotable); });
  }

  // Saves a ring's new entries. Each is copied twice, because its writer may not have finished the first time.
  Result<> save_ring(Ring ring) {
    auto& [twice, once] = copied_[index_of(ring)];
    const std::uint64_t slots = memory_.header->slots[index_of(ring)];
    const std::uint64_t end = written(ring);
    for (std::uint64_t next = std::max(twice, end - std::min(end, slots)); next < end;) {
      const std::uint64_t count = std::min(end - next, slots - next % slots);
      if (auto done = copy(memory_.header->slot_offset(ring, next), count * slot_size(ring)); !done)
        return done;
      next += count;
    }
    twice = once;
    once = end;
    return {};
  }

  // Copies bytes to the disk. It reads the memory file, because reading the mapping would race with the
  // writers.
  Result<> copy(std::size_t offset, std::size_t size) const {
    std::string bytes(size, '\0');
    if (pread(memory_.fd, bytes.data(), size, static_cast<off_t>(offset)) != std::ssize(bytes))
      return fail_errno("cannot read the record");
    return write_at(file_.get(), bytes, offset);
  }

  FlightMemory memory_;
  Path folder_;
  Fd file_;
  Doorbell bell_;
  std::array<std::pair<std::uint64_t, std::uint64_t>, flight::kRings.size()> copied_{};
  std::atomic<std::uint64_t> asked_ = 0;
  std::atomic<std::uint64_t> served_ = 0;
  bool warned_ = false;
};

// The saver is never destroyed, because its thread may be stuck on the disk when the program ends.
std::atomic<Saver*> saver = nullptr;

struct Crash {
  int signal;
  std::string_view text;
};
constexpr std::array kCrashes{Crash{SIGSEGV, "crashed with SIGSEGV"}, Crash{SIGABRT, "crashed with SIGABRT"},
                              Crash{SIGBUS, "crashed with SIGBUS"}, Crash{SIGILL, "crashed with SIGILL"},
                              Crash{SIGFPE, "crashed with SIGFPE"}};

void on_crash(int signal) {
  for (const Crash& crash : kCrashes) {
    if (crash.signal == signal) record_log(Level::kError, crash.text);
  }
  save_flight_record(kCrashWait);
  (void)raise(signal);
}

void catch_crashes() {
  for (const Crash& crash : kCrashes) {
    struct sigaction action{};
    sigaction(crash.signal, nullptr, &action);
    // A sanitizer's handler stays, because its report says more than ours.
    if (action.sa_handler != SIG_DFL) continue;
    action.sa_handler = on_crash;
    action.sa_flags = static_cast<int>(SA_RESETHAND);
    sigaction(crash.signal, &action, nullptr);
  }
}

}  // namespace

void start_flight_saver(const FlightMemory& memory, const Path& folder) {
  auto* const started = new Saver(memory, folder);
  std::thread([started] { started->run(); }).detach();
  saver = started;
  catch_crashes();
}

void save_flight_record(Duration wait) {
  if (Saver* const running = saver) running->await_save(wait);
}

}  // namespace sc
