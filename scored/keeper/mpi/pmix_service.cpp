#include "scored/keeper/mpi/pmix_service.hpp"

#include <netinet/in.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "libbase/exit_codes.hpp"
#include "libbase/os/process.hpp"
#include "libbase/os/process_tree.hpp"
#include "libbase/text/signals.hpp"
#include "libcomm/job/plan.hpp"
#include "scored/attempt/attempt_files.hpp"
#include "scored/core/start_round.hpp"
#include "scored/keeper/launch/open_mpi_settings.hpp"
#include "scored/keeper/launch/rank_environment.hpp"

namespace sc {
namespace {

// This many reads empty a socket's buffer, and the bound keeps a server that floods it from holding the keeper.
constexpr int kCatchUpReads = 16;

std::string mark_of(const pb::Launch& launch) {
  return attempt_mark(AttemptId{launch.attempt_id()}, launch.node());
}

// Returns the server's variables. It does not get the job's, whose paths may lead to another build of PMIx.
Words server_environment(const pb::Launch& launch) {
  return {fmt::format("{}={}", kMarkVariable, mark_of(launch)), "PATH=" + environment_value("PATH"),
          "LD_LIBRARY_PATH=" + environment_value("LD_LIBRARY_PATH"),
          // This is the one data store that clients of every version can read.
          "PMIX_MCA_gds=hash",
          // Names that differ only after a dot are different nodes.
          "PMIX_MCA_pmix_keep_fqdn_hostnames=1",
          // The plug-ins of hwloc would wake GPUs and look for displays.
          "HWLOC_PLUGINS_PATH="};
}

bool has_unread(const Fd& socket) {
  int bytes = 0;
  return socket && ioctl(socket.get(), FIONREAD, &bytes) == 0 && bytes > 0;
}

}  // namespace

PmixService::PmixService(const pb::Launch& launch, const RankLauncher& launcher, Handlers handlers)
    : launch_(launch), launcher_(launcher), handlers_(std::move(handlers)), roster_(own_ranks(launch).count) {}

// Fills in what the server and its clients are told about the job.
Result<> PmixService::describe_job() {
  const auto nodes = node_names(launch_);
  if (!nodes) return fail(nodes.error());
  job_.set_name(fmt::format("score.{}.{:x}", launch_.job_id(), launch_.attempt_id() + launch_.world()));
  job_.set_folder(mpi_folder(mark_of(launch_), launch_.world()));
  job_.mutable_nodes()->Assign(nodes->begin(), nodes->end());
  *job_.mutable_first_ranks() = launch_.first_ranks();
  *job_.mutable_ranks_per_node() = launch_.ranks_per_node();
  job_.set_position(launch_.position());
  return {};
}

Result<> PmixService::open_port() {
  if (auto described = describe_job(); !described) return described;
  sockaddr_in address{AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
  socklen_t size = sizeof address;
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  listener_.reset(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (!listener_ || bind(listener_.get(), generic, size) != 0 || listen(listener_.get(), SOMAXCONN) != 0 ||
      getsockname(listener_.get(), generic, &size) != 0)
    return fail_errno("cannot listen on 127.0.0.1");
  port_ = ntohs(address.sin_port);
  job_.set_on_demand(true);
  return {};
}

Result<> PmixService::start_server() {
  if (auto described = describe_job(); !described) return described;
  server_started_ = true;
  auto sockets = make_socket_pair(SOCK_STREAM);
  if (!sockets) return fail(sockets.error());
  link_ = std::move(sockets->ours);
  socket_ = MessageSocket(link_.get());

  pb::ToPmix order;
  *order.mutable_job() = job_;
  socket_.send(order);
  // The keeper's copy of the listener stays open. If the server dies, a rank then waits rather than runs alone.
  return server_.start(launcher_, {sibling_program("scpmix"), std::to_string(kRankPmiFd)},
                       server_environment(launch_), std::move(sockets->theirs), duplicate(listener_.get()));
}

void PmixService::stop_server_if_alone(std::size_t servers) const {
  if (runs_server() && children_of(getpid()).size() <= servers) server_.kill();
}

void PmixService::watch(PollSet& ready) {
  server_.watch(ready);
  ready.add(link_.get(), POLLIN, [this] { receive(); });
  if (socket_.has_unsent()) ready.add(link_.get(), POLLOUT, [this] { socket_.flush(); });
}

void PmixService::receive() {
  if (!link_) return;
  const auto received = socket_.receive([this](std::string_view bytes) {
    pb::FromPmix report;
    if (!parse_message(bytes, report)) return;
    const bool is_ready = std::cmp_equal(report.ready().ranks_size(), own_ranks(launch_).count);
    if (!is_ready) return handlers_.on_work(roster_.on_report(report));
    ready_ = report.ready();
    handlers_.on_ready();
  });
  if (received) return;
  // The server is of no use without its socket. on_child_exit() will report what became of it.
  server_.kill();
  socket_ = MessageSocket(-1);
  link_.reset();
}

void PmixService::offer(std::uint32_t local_rank, Variables& variables) const {
  if (job_.on_demand()) {
    const std::uint32_t rank = own_ranks(launch_).first + local_rank;
    offer_pmix(variables, promised_pmix_variables(job_, rank, port_), launch_, job_.folder(), usable_cpus());
  } else if (server_started_) {
    offer_pmix(variables, ready_.ranks(static_cast<int>(local_rank)), launch_, job_.folder(), usable_cpus());
    name_ranks_as_mpirun(variables);
  }
}

void PmixService::on_gathered(const pb::Exchange& everyone) {
  pb::ToPmix order;
  *order.mutable_gathered()->mutable_parts() = everyone.parts();
  socket_.send(order);
}

void PmixService::catch_up() {
  for (int reads = 0; reads < kCatchUpReads && has_unread(link_); ++reads) receive();
}

void PmixService::on_child_exit(pid_t pid, int wait_status) {
  if (pid != server_.pid()) return;
  std::string how = server_.on_exit(wait_status);
  if (exit_code_of(wait_status) == kExitRuntime) {
    how = "could not be run; install scpmix beside sckeeper, where the job's user may run it";
  }
  handlers_.on_exit(how);
}

}  // namespace sc
