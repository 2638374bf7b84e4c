// Keeps a node's connections to one watcher open. There is one, called a path, for each of the watcher's
// addresses and each transport, and every message goes out on all of them.
#pragma once

#include <list>

#include "libcomm/channel/dialer.hpp"
#include "libcomm/proto/node.pb.h"
#include "scored/core/path_silence.hpp"

namespace sc {

class WatcherPaths {
 public:
  struct Handlers {
    Callback on_open;
    std::function<void(pb::ToNode)> on_message;
  };

  WatcherPaths(EventLoop& loop, const Credentials& credentials, const std::vector<Target>& targets,
               Duration timeout, Handlers handlers);

  // Sends the heartbeat, and redials each path that has not answered for `timeout`. It also advances the
  // counter that the watcher can read over RDMA to see that this daemon's loop runs.
  void send(const pb::Heartbeat& heartbeat, Duration timeout);
  void send(const pb::FromNode& message);
  // Sends a message that may be dropped, on the paths that are not behind.
  void send_if_idle(const pb::FromNode& message);
  // Returns whether the watcher's host has acknowledged all that was sent.
  bool send_stable() const;

 private:
  struct Route {
    Target target;
    std::unique_ptr<Dialer> dialer;
    bool has_worked = false;
    bool resting = false;  // It is retried only now and then.
    std::string device;
    TimePoint timed_stamp = kNever;  // The stamp of the heartbeat whose round trip is being timed.
    Duration round_trip{};
    PathSilence silence;
    std::string logged_trouble;
    TimePoint quiet_until;
  };

  void on_open(Route& route) const;
  void on_message(Route& route, std::string_view bytes) const;
  void on_trouble(Route& route, const Error& error);
  bool is_worth_logging(const Route& route, const Error& error) const;
  void pace_retries();

  Handlers handlers_;
  Duration timeout_;
  TimePoint started_;
  std::list<Route> routes_;
};

}  // namespace sc
