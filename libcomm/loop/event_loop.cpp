#include "libcomm/loop/event_loop.hpp"

#include <csignal>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>

#include "libbase/flight/flight_recorder.hpp"
#include "libbase/time/clock.hpp"

namespace sc {

namespace asio = boost::asio;
using boost::system::error_code;

namespace {

// A deadline that is given twice differs by about this much, as each time two clocks are read.
constexpr Duration kClockJitter = 20us;

void post_to(asio::io_context& context, Callback callback, CallSite origin) {
  note_change(Gauge::kPostedHandlers, 1);
  asio::post(context, [callback = std::move(callback), origin] {
    note_change(Gauge::kPostedHandlers, -1);
    const Handling handling(origin);
    callback();
  });
}

auto as_wait_handler(Callback callback, CallSite origin) {
  return [callback = std::move(callback), origin](error_code /*error*/) {
    const Handling handling(origin);
    callback();
  };
}

}  // namespace

EventLoop::EventLoop() : context_(std::make_shared<asio::io_context>(1)) {
  // Keep run() from returning when nothing is pending, since another thread may still post.
  context_->get_executor().on_work_started();
}

void EventLoop::run() { context_->run(); }
void EventLoop::run_one(Duration wait) { context_->run_one_for(wait); }
void EventLoop::stop() { context_->stop(); }
void EventLoop::post(Callback callback, CallSite origin) { post_to(*context_, std::move(callback), origin); }

std::function<void(Callback)> EventLoop::remote(CallSite origin) const {
  return [weak = std::weak_ptr(context_), origin](Callback callback) {
    if (const auto context = weak.lock()) post_to(*context, std::move(callback), origin);
  };
}

struct Timer::Asio : asio::steady_timer {
  using asio::steady_timer::steady_timer;

  time_point due;  // The wait that is under way may end sooner, and is then begun again.
  TimePoint due_by_boot_clock;
  // The wait's handler owns it. A callback may own its timer, and so must not be destroyed inside cancel().
  std::weak_ptr<Callback> callback;
  CallSite origin;
};

Timer::Timer(EventLoop& loop) : asio_(std::make_unique<Asio>(loop.context())) {}
Timer::~Timer() = default;

void Timer::at(TimePoint when, Callback callback, CallSite origin) {
  if (when == kNever) return cancel();
  after(when - boot_now(), std::move(callback), origin);
}

void Timer::after(Duration delay, Callback callback, CallSite origin) {
  const Duration left = std::max(delay, Duration::zero());
  const auto now = Asio::clock_type::now();
  asio_->due = now + std::min<Duration>(delay, Asio::time_point::max() - now);
  asio_->due_by_boot_clock = boot_now() + left;
  asio_->origin = origin;
  // A daemon puts its deadline off with nearly every message. Leaving the wait alone saves a system call each
  // time.
  if (pending_ && asio_->due >= asio_->expiry() - kClockJitter) {
    asio_->callback.lock()->swap(callback);
  } else {
    wait(std::make_shared<Callback>(std::move(callback)));
  }
}

void Timer::wait(const std::shared_ptr<Callback>& callback) {
  asio_->callback = callback;
  // Asio cannot cancel a wait that has expired but not yet run, so the old handler is disarmed instead.
  wait_.renew();
  pending_ = true;
  asio_->expires_at(asio_->due);
  asio_->async_wait(wait_.guard([this, callback](error_code /*error*/) {
    if (Asio::clock_type::now() < asio_->due) return wait(callback);
    pending_ = false;
    record_timer(asio_->due_by_boot_clock);
    const Handling handling(asio_->origin);
    (*callback)();
  }));
}

void Timer::cancel() {
  if (!pending_) return;
  pending_ = false;
  wait_.renew();
  asio_->cancel();
}

struct FdWatch::Asio : asio::posix::stream_descriptor {
  using asio::posix::stream_descriptor::stream_descriptor;
};

FdWatch::FdWatch(EventLoop& loop, Fd fd) {
  set_nonblocking(fd.get());
  asio_ = std::make_unique<Asio>(loop.context(), fd.release());
}

FdWatch::~FdWatch() = default;

int FdWatch::fd() const { return asio_->native_handle(); }

void FdWatch::when_readable(Callback callback, CallSite origin) {
  asio_->async_wait(Asio::wait_read, lifetime_.guard(as_wait_handler(std::move(callback), origin)));
}

void FdWatch::when_writable(Callback callback, CallSite origin) {
  asio_->async_wait(Asio::wait_write, lifetime_.guard(as_wait_handler(std::move(callback), origin)));
}

struct SignalWatch::Asio : asio::signal_set {
  using asio::signal_set::signal_set;
};

SignalWatch::SignalWatch(EventLoop& loop, const std::vector<int>& signals, std::function<void(int)> on_signal,
                         CallSite origin)
    : asio_(std::make_unique<Asio>(loop.context())), on_signal_(std::move(on_signal)), origin_(origin) {
  sigset_t set;
  sigemptyset(&set);
  for (const int signal : signals) {
    asio_->add(signal);
    sigaddset(&set, signal);
    // Without SA_RESTART, Asio's handler would make other threads' system calls fail with EINTR.
    struct sigaction action{};
    sigaction(signal, nullptr, &action);
    action.sa_flags |= SA_RESTART;
    sigaction(signal, &action, nullptr);
  }
  pthread_sigmask(SIG_UNBLOCK, &set, nullptr);
  wait();
}

SignalWatch::~SignalWatch() = default;

void SignalWatch::wait() {
  asio_->async_wait(lifetime_.guard([this](error_code /*error*/, int signal) {
    wait();
    const Handling handling(origin_);
    on_signal_(signal);
  }));
}

}  // namespace sc
