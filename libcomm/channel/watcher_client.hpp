// Sends requests to the watcher, and repeats each after every reconnect until it is answered.
#pragma once

#include <list>

#include "libcomm/channel/dialer.hpp"
#include "libcomm/proto/client.pb.h"

namespace sc {

class WatcherClient {
 public:
  using ReplyHandler = std::function<void(const pb::Reply&)>;

  struct Handlers {
    Callback on_contact;
    // It reports each failed try. The owner decides when to give up.
    std::function<void(const Error&)> on_trouble;
    Callback on_cluster_shutdown;
  };

  WatcherClient(EventLoop& loop, const Credentials& credentials, const std::vector<Target>& targets,
                Handlers handlers);

  // Sends a request under a new id, by which the watcher recognizes a repeat.
  void ask(pb::Request request, ReplyHandler on_reply);
  bool connected() const { return dialer_.is_open(); }
  // Returns when a large request or reply last made progress. Time a wait for the reply from then.
  TimePoint last_progress() const { return dialer_.last_progress(); }

 private:
  struct Pending {
    pb::Request request;
    ReplyHandler on_reply;
  };

  void on_open();
  void on_message(std::string_view bytes);

  Handlers handlers_;
  std::list<Pending> pending_;
  Dialer dialer_;
};

}  // namespace sc
