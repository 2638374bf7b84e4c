// Sends requests to the watcher that leads, and repeats each at every new leader until it is answered.
//
// It stays connected to every watcher, because a leader that loses power closes nothing. The only sign is
// that another says that it leads, with a higher term.
#pragma once

#include <list>

#include "libcomm/channel/dialer.hpp"
#include "libcomm/loop/worker.hpp"
#include "libcomm/proto/client.pb.h"

namespace sc {

// Returns how much longer it may take to find a leader, because a standby has to take over first.
inline Duration takeover_time(const Config& config) {
  return config.elects_leader() ? config.watch.timeout / 2 : Duration();
}

class WatcherClient {
 public:
  using ReplyHandler = std::function<void(const pb::Reply&)>;

  struct Handlers {
    // It says that a leader has been found, also when one follows another with no trouble between them.
    Callback on_contact;
    // It passes on each change of outage(), while no leader is known. The owner decides when to give up.
    std::function<void(const Error&)> on_trouble;
    Callback on_cluster_shutdown;
  };

  // Dials the config's watchers. If they seem to have changed, it reads the config's file again.
  WatcherClient(EventLoop& loop, const Credentials& credentials, const Config& config, Handlers handlers);

  // Sends a request under a new id, by which the watcher recognizes a repeat.
  void ask(pb::Request request, ReplyHandler on_reply);
  // Returns when a large request or reply last made progress. Time a wait for the reply from then.
  TimePoint last_progress() const {
    return leader_ != nullptr ? leader_->dialer->last_progress() : TimePoint();
  }

  const std::vector<WatcherConfig>& watchers() const { return watchers_; }
  // Returns null if no leader is known.
  const WatcherConfig* leader() const { return leader_ != nullptr ? &leader_->watcher : nullptr; }
  // Says why no leader is known, and what to do about it. It is a mismatch only if that goes for every watcher.
  Error outage() const;

 private:
  struct Pending {
    pb::Request request;
    ReplyHandler on_reply;
  };

  struct Link {
    WatcherConfig watcher;
    std::optional<pb::Role> role;  // What the watcher has last said on the open connection.
    std::optional<Error> trouble;  // Why there is no connection.
    bool is_open = false;
    std::optional<Dialer> dialer;
  };

  void connect_to(const Config& config);
  void on_message(Link& link, std::string_view bytes);
  void on_role(Link& link, const pb::Role& role);
  void redial_lost_watchers(const pb::Watchers& before, const pb::Watchers& now);
  Link* find_leader();
  void follow_leader();
  void report_shutdown();
  bool is_config_in_doubt() const;
  void reread_config_soon();

  EventLoop& loop_;
  const Credentials& credentials_;
  Handlers handlers_;
  Path config_file_;
  std::vector<WatcherConfig> watchers_;
  bool needs_majority_ = false;
  std::list<Pending> pending_;
  std::list<Link> links_;
  Link* leader_ = nullptr;
  bool heard_of_shutdown_ = false;
  bool reported_shutdown_ = false;
  bool rereading_ = false;
  Timer reread_pause_;
  Worker disk_;
};

}  // namespace sc
