// Pulls snapshots and events from the watcher into the mailbox.
//
// It asks for one snapshot a second, and for at most four however many clients want a newer one.
#pragma once

#include "libcomm/channel/watcher_client.hpp"
#include "scbcast/alerts/notifier.hpp"
#include "scbcast/feed/sequencer.hpp"
#include "scbcast/state/mailbox.hpp"

namespace sc {

class WatcherFeed {
 public:
  WatcherFeed(EventLoop& loop, const Credentials& credentials, const Config& config, Mailbox& mailbox,
              Notifier& notifier);

  // These two may be called from any thread.
  void request_snapshot(SnapshotTicket ticket);
  void on_mailbox_emptied();

 private:
  void publish(Updates updates);
  void advance();
  void ask_for_snapshot();
  void on_silence();
  void on_snapshot(SnapshotTicket ticket, const pb::Reply& reply);
  void ask_for_events(std::uint64_t after);
  void on_events(std::uint64_t after, const pb::Reply& reply);
  void on_contact();
  void on_trouble(const Error& error);
  void on_cluster_shutdown();

  EventLoop& loop_;
  Mailbox& mailbox_;
  Notifier& notifier_;
  Duration takeover_time_;
  Duration silence_limit_;
  Sequencer sequencer_;
  SnapshotTicket ticket_ = 0;
  bool wants_snapshot_ = true;
  bool asking_for_snapshot_ = false;
  std::optional<std::uint64_t> asking_after_;
  bool interrupted_ = false;
  bool shut_down_ = false;
  // This says whether the last logged trouble was a mismatch, such as a wrong key. It is empty while connected.
  std::optional<bool> logged_mismatch_;
  Timer complaint_;
  Timer silence_;
  Timer refresh_;
  Timer spacing_;
  Timer pause_;
  WatcherClient watcher_;
};

}  // namespace sc
