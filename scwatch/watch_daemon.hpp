// The shell of scwatch. It feeds the core with events, and carries out the effects that the core returns.
#pragma once

#include "libcomm/auth/ticket_office.hpp"
#include "libcomm/channel/server.hpp"
#include "libcomm/loop/command_runner.hpp"
#include "libcomm/loop/stability_wait.hpp"
#include "libcomm/loop/worker.hpp"
#include "scwatch/core/watcher.hpp"
#include "scwatch/reply_sender.hpp"
#include "scwatch/store/store.hpp"

namespace sc {

inline Path watcher_folder(const Config& config) { return config.state_dir / "scwatch"; }

class WatchDaemon {
 public:
  WatchDaemon(EventLoop& loop, const Config& config, const Credentials& credentials,
              std::unique_ptr<Store> store, const pb::Batch& stored);

  Result<> start();

 private:
  Server::Handlers server_handlers();
  // Returns false if the message is not a request for the flight record, or if the peer may not ask for it.
  bool serve_flight_record(PeerId peer, std::string_view bytes);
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
  void step_down(const std::string& why);
  void quit(bool restart);

  EventLoop& loop_;
  const Config& config_;
  std::unique_ptr<Store> store_;
  Term term_;
  Watcher core_;
  Server server_;
  ReplySender replies_;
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
