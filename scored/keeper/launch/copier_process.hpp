// The keeper's end of sccopy. That process has the job's user and cgroup, so it is frozen and killed with the
// ranks, and never touches their folders without a lease.
#pragma once

#include "scored/attempt/message_socket.hpp"
#include "scored/keeper/launch/helper_process.hpp"

namespace sc {

// Makes the job's folder among the node's copies, and returns it. If the job has a sent folder, `spec` is
// changed to run in its private copy. It may block.
Result<Path> prepare_job_folder(const pb::Launch& launch, const std::optional<Account>& account,
                                pb::JobSpec& spec);

class CopierProcess {
 public:
  using Handler = std::function<void(const pb::FromCopier&)>;

  explicit CopierProcess(Handler on_message) : on_message_(std::move(on_message)) {}

  Result<> start(const RankLauncher& launcher, const pb::Launch& launch, const Path& job_folder);
  // Passes the orders on if they are new, now or once the process has started.
  void give_orders(const pb::CopyOrders& orders);
  void send(const pb::ToCopier& message);
  void kill() const { process_.kill(); }
  void watch(PollSet& ready);
  // Returns nothing for another process. Otherwise it returns how sccopy failed, or an empty string.
  std::optional<std::string> on_child_exit(pid_t pid, int wait_status);

 private:
  void receive(int max_reads);

  Handler on_message_;
  HelperProcess process_;
  Fd socket_;
  std::optional<MessageSocket> link_;
  pb::ToCopier orders_;
};

}  // namespace sc
