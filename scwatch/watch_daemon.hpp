// scwatch's shell: it feeds the Watcher with events and carries out what that decides.
#pragma once

#include "libcomm/auth/ticket_office.hpp"
#include "libcomm/channel/server.hpp"
#include "libcomm/loop/command_runner.hpp"
#include "libcomm/loop/stability_wait.hpp"
#include "scwatch/core/watcher.hpp"
#include "scwatch/reply_sender.hpp"
#include "scwatch/store/store.hpp"

namespace sc {

inline Path watcher_folder(const Config& config) { return config.state_dir / "scwatch"; }

class WatchDaemon {
 public:
  WatchDaemon(EventLoop& loop, const Config& config, const Credentials& credentials,
              std::shared_ptr<Store> store, const pb::Batch& stored);

  Result<> start();

 private:
  Server::Handlers server_handlers();
  // False if that is not what the peer asked for, or may ask for.
  bool serve_flight_record(PeerId peer, std::string_view bytes);
  void on_signal(int signal);
  void reload();
  // Events that arrive together share one step, and so one commit.
  void step_soon();
  void step();
  void send_to_nodes(const watch_effect::SendToNodes& order);
  void probe(PeerId peer);
  // False if the stream cannot read a pulse.
  bool probe_pulse(PeerId peer, ByteStream& stream);
  void commit(const std::shared_ptr<const pb::Batch>& batch, unsigned failures);
  void quit(bool restart);

  EventLoop& loop_;
  const Config& config_;
  std::shared_ptr<Store> store_;
  Watcher core_;
  Server server_;
  ReplySender replies_;
  TicketOffice tickets_;
  CommandRunner commands_;
  std::map<PeerId, StabilityWait> probes_;
  std::map<PeerId, Timer> second_reads_;
  Worker store_thread_;
  Worker config_reader_;
  Timer timer_;
  Timer store_timer_;
  StabilityWait farewell_;
  SignalWatch signals_;
  bool step_posted_ = false;
  bool reloading_ = false;
  bool stopping_ = false;
  bool cluster_shut_down_ = false;
};

}  // namespace sc
