// Keeps a connection open to each address of every other watcher. Every report goes out on all of them, so one
// cut cable of several loses nothing.
#pragma once

#include <list>

#include "libcomm/channel/dialer.hpp"
#include "scwatch/core/state/election.pb.h"

namespace sc {

class WatcherLinks {
 public:
  using OnReport = std::function<void(const pb::WatcherReport&)>;

  WatcherLinks(EventLoop& loop, const Config& config, const std::string& own_name,
               const Credentials& credentials, OnReport on_answer);

  // Sends the report, and redials each connection that has not answered for the timeout.
  void send(const pb::WatcherReport& report);
  // Returns whether the hosts of the watchers that answer have acknowledged all that was sent.
  bool send_stable() const;

 private:
  struct Link {
    std::string watcher;
    std::unique_ptr<Dialer> dialer;
    TimePoint heard_at;
    bool has_complained = false;
  };

  void on_message(Link& link, std::string_view bytes);

  Duration timeout_;
  OnReport on_answer_;
  pb::WatcherReport latest_;
  std::list<Link> links_;
};

}  // namespace sc
