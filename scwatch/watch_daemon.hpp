// The shell of scwatch. It feeds the core with events, and carries out the effects that the core returns.
#pragma once

#include <unordered_map>

#include "libcomm/auth/ticket_office.hpp"
#include "libcomm/channel/server.hpp"
#include "libcomm/loop/command_runner.hpp"
#include "libcomm/loop/stability_wait.hpp"
#include "libcomm/loop/worker.hpp"
#include "scwatch/election_shell.hpp"
#include "scwatch/last_records_shelf.hpp"
#include "scwatch/reply_sender.hpp"
#include "scwatch/store/store.hpp"

namespace sc {

// What a watcher that runs alone reads from the disk before its loop runs.
struct SoleStart {
  std::unique_ptr<Store> store;
  pb::Batch stored;
};

class WatchDaemon {
 public:
  // `own` is the watcher of the config that this daemon is.
  WatchDaemon(EventLoop& loop, const Config& config, const WatcherConfig& own, const Credentials& credentials,
              std::variant<SoleStart, ElectionStart> start);

  Result<> start();

 private:
  Server::Handlers server_handlers();
  // Handles the messages that are about what the shell has, and not the core. Returns false for any other.
  bool serve_in_shell(PeerId peer, std::string_view bytes);
  void on_signal(int signal);
  void reload();
  // Posts a step, so that events that arrive together share one step, and so one commit.
  void step_soon();
  void step();
  void send_to_nodes(const watch_effect::SendToNodes& order);
  void probe(PeerId peer);
  // Returns false if the stream cannot read the node's pulse, as only RDMA can.
  bool probe_pulse(PeerId peer, ByteStream& stream);
  void commit(const std::shared_ptr<const pb::Batch>& batch, unsigned failures);
  void on_deposed(const std::string& why);
  void run_command(watch_effect::RunCommand order);
  void step_down();
  void quit(bool restart);

  EventLoop& loop_;
  const Config& config_;
  const WatcherConfig& own_;
  const Credentials& credentials_;
  std::unique_ptr<WatcherRole> core_;
  // Exactly one of these two is set.
  std::unique_ptr<Store> own_store_;
  std::optional<ElectionShell> election_;
  Lifetime leadership_;  // It guards the callbacks of what the core asked for while it led.
  Server server_;
  ReplySender replies_;
  LastRecordsShelf last_records_;
  std::unordered_map<PeerId, std::string> node_peers_;
  TicketOffice tickets_;
  CommandRunner commands_;
  std::map<PeerId, StabilityWait> probes_;
  std::map<PeerId, Timer> second_reads_;
  Worker config_reader_;
  Timer timer_;
  Timer store_timer_;
  StabilityWait exit_wait_;
  SignalWatch signals_;
  bool step_posted_ = false;
  bool reloading_ = false;
  bool stopping_ = false;
  bool cluster_shut_down_ = false;
};

}  // namespace sc
