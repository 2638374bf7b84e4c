// stay_put PLACE prints "there", and then stays in the function of that name, for the tests of `score stack`:
//   napping    sleeps
//   spinning   computes
//   forking    waits in state D, as the parent of a vfork does, until a file named "go" exists
//   counting   counts signals that it sends itself until then, and fails if one is lost
//   ticking    wakes each 2 ms until then, and prints the longest time in microseconds for which it could not
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string_view>

namespace {

volatile std::sig_atomic_t signals_caught = 0;

bool may_go() { return access("go", F_OK) == 0; }

int napping() {
  while (true) sleep(1000);
}

int spinning() {
  while (signals_caught == 0) continue;
  return 0;
}

int forking() {
  // NOLINTBEGIN(*vfork*,*Vfork*,bugprone-unsafe-functions): its parent's uninterruptible wait is the point
  if (vfork() != 0) return 0;
  while (!may_go()) usleep(10'000);
  // NOLINTEND(*vfork*,*Vfork*,bugprone-unsafe-functions)
  _exit(0);
}

int counting() {
  (void)std::signal(SIGUSR1, [](int /*signal*/) { signals_caught = 1; });
  while (!may_go()) {
    signals_caught = 0;
    kill(getpid(), SIGUSR1);
    if (signals_caught == 0) return 1;
  }
  return 0;
}

// Returns how long this thread has waited for a CPU in all.
std::chrono::nanoseconds time_without_cpu(int schedstat) {
  std::array<char, 100> text{};
  char* second = text.data();
  if (pread(schedstat, text.data(), text.size() - 1, 0) > 0) (void)std::strtoll(text.data(), &second, 10);
  return std::chrono::nanoseconds(std::strtoll(second, nullptr, 10));
}

// A wait for the CPU is the doing of a crowded host, and is left out.
int ticking() {
  using Clock = std::chrono::steady_clock;
  const int schedstat = open("/proc/self/schedstat", O_RDONLY | O_CLOEXEC);
  const auto own_time = [schedstat] {
    while (true) {
      const auto delayed = time_without_cpu(schedstat);
      const auto now = Clock::now();
      if (time_without_cpu(schedstat) == delayed) return now - delayed;
    }
  };
  Clock::duration longest{};
  for (auto last = own_time(); !may_go();) {
    usleep(2000);
    const auto now = own_time();
    longest = std::max(longest, now - last);
    last = now;
  }
  return std::printf("%ld\n", longest / std::chrono::microseconds(1)) < 0 ? 1 : 0;
}

}  // namespace

int main(int argc, char** argv) {
  const std::string_view place = argc > 1 ? argv[1] : "";
  if (std::puts("there") < 0 || std::fflush(stdout) != 0) return 1;
  if (place == "napping") return napping();
  if (place == "spinning") return spinning();
  if (place == "forking") return forking();
  return place == "counting" ? counting() : ticking();
}
