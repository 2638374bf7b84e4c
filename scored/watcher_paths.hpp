// A node's connections to the watcher, one for each of the watcher's addresses and each transport.
#pragma once

#include <list>

#include "libcomm/channel/dialer.hpp"
#include "libcomm/proto/node.pb.h"

namespace sc {

class WatcherPaths {
 public:
  struct Handlers {
    Callback on_open;
    std::function<void(pb::ToNode)> on_message;
  };

  WatcherPaths(EventLoop& loop, const Credentials& credentials, const std::vector<Target>& targets,
               Duration timeout, Handlers handlers);

  // On every open path, and it advances the pulse. A path that has not answered for `timeout` is dialled
  // afresh, for TCP's own retries grow far too slow.
  void send(const pb::Heartbeat& beat, Duration timeout);
  void send(const pb::Exchange& exchange);
  bool send_stable() const;

 private:
  struct Route {
    Target target;
    std::unique_ptr<Dialer> dialer;
    bool has_worked = false;
    bool resting = false;  // it is retried slowly
    std::string device;
    TimePoint timed_beat = kNever;  // the stamp of the heartbeat whose answer is awaited
    Duration round_trip{};
    TimePoint waiting_since = kNever;
    unsigned unanswered = 0;
    std::string logged_trouble;
    TimePoint quiet_until;
  };

  void on_open(Route& route) const;
  void on_message(Route& route, std::string_view bytes) const;
  void on_trouble(Route& route, const Error& error);
  bool is_news(const Route& route, const Error& error) const;
  void pace_retries();

  Handlers handlers_;
  Duration timeout_;
  TimePoint started_;
  std::list<Route> routes_;
};

}  // namespace sc
