#include <gtest/gtest.h>

#include "libbase/time/clock.hpp"
#include "libcomm/loop/event_loop.hpp"

namespace sc {
namespace {

// Runs the loop until the timer has fired.
void run_out(EventLoop& loop, const Timer& timer) {
  for (const TimePoint limit = boot_now() + 1min; timer.pending() && boot_now() < limit;) loop.run_one(1s);
}

TEST(Timer, OneThatIsPutOffRunsOnlyItsLastCallbackAndNotEarly) {
  EventLoop loop;
  Timer timer(loop);
  const TimePoint due = boot_now() + 30ms;
  TimePoint fired_at;
  timer.after(0s, [] { ADD_FAILURE() << "a callback that was replaced has run"; });
  timer.at(due, [&] { fired_at = boot_now(); });
  run_out(loop, timer);
  EXPECT_GE(fired_at, due);
}

TEST(Timer, CanBeBroughtForwardAndSetAgainByItsCallback) {
  EventLoop loop;
  Timer timer(loop);
  bool has_fired_twice = false;
  timer.after(1h, [] {});
  timer.after(1ms, [&] { timer.after(0s, [&] { has_fired_twice = true; }); });
  run_out(loop, timer);
  EXPECT_TRUE(has_fired_twice);
}

TEST(Timer, ThatItsOwnCallbackKeepsAliveOutlivesItsCancellation) {
  EventLoop loop;
  auto timer = std::make_shared<Timer>(loop);
  const std::weak_ptr<Timer> alive = timer;
  timer->after(1min, [] {});
  timer->after(1h, [timer] {});
  Timer* const plain = timer.get();
  timer.reset();
  plain->cancel();
  EXPECT_FALSE(alive.expired());
  for (const TimePoint limit = boot_now() + 1min; !alive.expired() && boot_now() < limit;) loop.run_one(1s);
  EXPECT_TRUE(alive.expired());
}

}  // namespace
}  // namespace sc
