// Wraps libevent's objects in owning pointers.
#pragma once

#include <memory>

#include <event2/event.h>

#include "libbase/flight/flight_recorder.hpp"
#include "libbase/time/time.hpp"

namespace sc {

struct LibeventFree {
  void operator()(event_base* base) const { event_base_free(base); }
  void operator()(event* one) const { event_free(one); }
};

template <typename Object>
using Owned = std::unique_ptr<Object, LibeventFree>;

// Makes an event that calls `object->Method()`. For a timer, `fd` is -1. Returns null if memory has run out.
template <auto Method, typename Object>
Owned<event> make_event(event_base& base, int fd, short what, Object* object,
                        std::source_location origin = std::source_location::current()) {
  // The callback cannot capture, but each method has its own copy of this variable.
  static const std::source_location handler_origin = origin;
  const auto call = [](int /*fd*/, short /*what*/, void* self) {
    const Handling handling(handler_origin);
    (static_cast<Object*>(self)->*Method)();
  };
  return Owned<event>(event_new(&base, fd, what, call, object));
}

constexpr timeval to_timeval(Duration duration) { return {duration / 1s, duration % 1s / 1us}; }

}  // namespace sc
