// An event loop with timers, and with waits for descriptors and signals. It hides Asio, so that few files
// have to compile Asio's headers.
//
// Three rules hold throughout libcomm. A callback runs from the loop, never from inside the call that asked
// for it. A callback may destroy the object that called it. A destroyed object calls nothing.
//
// Each `origin` parameter names the callback in stall reports and in the flight record. Leave it out, unless
// you pass on your own caller's origin.
#pragma once

#include <functional>
#include <memory>
#include <source_location>
#include <vector>

#include "libbase/os/fd.hpp"
#include "libbase/time/time.hpp"

namespace boost::asio {
class io_context;
}

namespace sc {

using Callback = std::function<void()>;
using CallSite = std::source_location;

// Lets a callback find out whether the object that made it still exists.
class Lifetime {
 public:
  Lifetime() = default;
  Lifetime(const Lifetime&) = delete;
  Lifetime& operator=(const Lifetime&) = delete;
  ~Lifetime() = default;

  std::weak_ptr<void> watch() const { return token_; }
  // Disarms every callback guarded so far.
  void renew() { token_ = std::make_shared<char>(); }

  // Wraps `function` so that it does nothing once this object has been destroyed or renewed.
  template <typename Function>
  auto guard(Function function) const {
    return [alive = watch(), function = std::move(function)](auto&&... args) mutable {
      if (!alive.expired()) function(std::forward<decltype(args)>(args)...);
    };
  }

 private:
  std::shared_ptr<void> token_ = std::make_shared<char>();
};

class EventLoop {
 public:
  EventLoop();

  // Runs handlers until stop() is called.
  void run();
  // Runs one handler, or none if `wait` passes first.
  void run_one(Duration wait);
  // These two may be called from any thread.
  void stop();
  void post(Callback callback, CallSite origin = CallSite::current());
  // Returns a function that posts, for a thread that may outlive the loop. Once the loop is gone it does
  // nothing.
  std::function<void(Callback)> remote(CallSite origin = CallSite::current()) const;

  boost::asio::io_context& context() { return *context_; }

 private:
  std::shared_ptr<boost::asio::io_context> context_;
};

class Timer {
 public:
  explicit Timer(EventLoop& loop);
  ~Timer();

  // Each of these replaces any earlier wait. A time of kNever only cancels it.
  void at(TimePoint when, Callback callback, CallSite origin = CallSite::current());
  void after(Duration delay, Callback callback, CallSite origin = CallSite::current());
  void cancel();
  bool pending() const { return pending_; }

 private:
  struct Asio;
  void wait(const std::shared_ptr<Callback>& callback);

  std::unique_ptr<Asio> asio_;
  bool pending_ = false;
  Lifetime wait_;
};

// Owns a descriptor, makes it non-blocking, and reports when it is ready. Each wait fires once.
class FdWatch {
 public:
  FdWatch(EventLoop& loop, Fd fd);
  ~FdWatch();

  int fd() const;
  void when_readable(Callback callback, CallSite origin = CallSite::current());
  void when_writable(Callback callback, CallSite origin = CallSite::current());

 private:
  struct Asio;
  std::unique_ptr<Asio> asio_;
  Lifetime lifetime_;
};

// Calls `on_signal` from the loop for each of the signals. It also unblocks them in the calling thread.
class SignalWatch {
 public:
  SignalWatch(EventLoop& loop, const std::vector<int>& signals, std::function<void(int)> on_signal,
              CallSite origin = CallSite::current());
  ~SignalWatch();

 private:
  void wait();

  struct Asio;
  std::unique_ptr<Asio> asio_;
  std::function<void(int)> on_signal_;
  CallSite origin_;
  Lifetime lifetime_;
};

}  // namespace sc
