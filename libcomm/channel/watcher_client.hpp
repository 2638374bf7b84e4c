// Asks the watcher, and asks again after each reconnect until it answers.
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
    std::function<void(const Error&)> on_trouble;  // each failed try; the owner decides when to give up
    Callback on_cluster_shutdown;
  };

  WatcherClient(EventLoop& loop, const Credentials& credentials, const std::vector<Target>& targets,
                Handlers handlers);

  // Gives the request its id, which makes a repeat harmless.
  void ask(pb::Request request, ReplyHandler on_reply);
  bool connected() const { return dialer_.is_open(); }
  // When a large request or reply last moved on. A wait for the reply should count from then.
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
