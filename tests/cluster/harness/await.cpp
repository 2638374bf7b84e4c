#include "tests/cluster/harness/await.hpp"

#include <algorithm>
#include <thread>

#include "libbase/text/units.hpp"
#include "libbase/time/clock.hpp"

namespace sc::test {

void await(std::string_view what, const std::function<bool()>& happened, Duration limit) {
  const TimePoint deadline = boot_now() + limit;
  for (Duration pause = 1ms; !happened(); pause = std::min<Duration>(pause * 2, 40ms)) {
    if (boot_now() > deadline) {
      throw std::runtime_error(fmt::format("waited {} for {}", format_duration(limit), what));
    }
    std::this_thread::sleep_for(pause);
  }
}

int check_call(int returned, std::string_view what) {
  if (returned < 0) throw std::runtime_error(fail_errno("cannot {}", what).value().message);
  return returned;
}

}  // namespace sc::test
