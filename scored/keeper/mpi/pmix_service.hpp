// The keeper's side of PMIx. It leads the attempt through round 0, where the nodes agree on their MPI, and runs
// scpmix as an aide.
//
// Where Open MPI was found, the ranks wait until the server is ready. Any other job of several ranks may still
// turn out to need it, so the ranks are told of a port, and the first call there starts the server.
#pragma once

#include "scored/attempt/message_socket.hpp"
#include "scored/core/keeper_core.hpp"
#include "scored/keeper/launch/helper_process.hpp"
#include "scored/keeper/launch/job_scan.hpp"
#include "scored/keeper/mpi/pmix_roster.hpp"

namespace sc {

class PmixService {
 public:
  using CarryOut = std::function<void(const PmiWork&)>;

  PmixService(const pb::Launch& launch, const RankLauncher& launcher, KeeperCore& core, CarryOut carry_out);

  // This node is ready for round 0.
  void greet(std::uint16_t port, TimePoint now);
  void on_greetings(const pb::Exchange& everyone, TimePoint now);
  // Call it before asking the core for actions.
  void step(TimePoint now);
  TimePoint next_deadline() const { return deadline_; }
  void watch(PollSet& ready);

  // Valid once round 0 is over.
  const JobFindings& findings() const { return *scan_.findings(); }
  // Empty unless the server was started.
  std::string served_namespace() const { return server_started_ ? job_.name() : ""; }
  void offer(std::uint32_t local_rank, Variables& variables) const;
  void on_gathered(const pb::Exchange& everyone);
  // Call it before the core hears of a rank's exit: an abort explains more than an exit status.
  void catch_up();
  void on_child_exit(pid_t pid, int wait_status, TimePoint now);
  PmiWork on_rank_exit(std::uint32_t local_rank) { return roster_.on_rank_exit(local_rank); }

 private:
  void send_greeting(const JobFindings& found, TimePoint now);
  Result<> open_port();
  void start_server(TimePoint now);
  Result<> spawn_server();
  void receive();
  void give_up(std::string_view what, TimePoint now);

  const pb::Launch& launch_;
  const RankLauncher& launcher_;
  KeeperCore& core_;
  CarryOut carry_out_;
  JobScan scan_;
  PmixRoster roster_;
  pb::PmixJob job_;
  std::optional<std::uint16_t> port_to_greet_with_;
  TimePoint deadline_ = kNever;  // for the scan, and then for the server to be ready
  bool server_started_ = false;
  Fd listener_;
  std::uint16_t port_ = 0;  // of the listener; 0 unless the server starts on demand
  HelperProcess server_;
  Fd link_;
  MessageSocket socket_{-1};
  pb::FromPmix::Ready ready_;
};

}  // namespace sc
