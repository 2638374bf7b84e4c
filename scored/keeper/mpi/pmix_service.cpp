#include "scored/keeper/mpi/pmix_service.hpp"

#include <fcntl.h>
#include <netinet/in.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <array>

#include "libbase/exit_codes.hpp"
#include "libbase/os/process.hpp"
#include "libbase/os/process_tree.hpp"
#include "libbase/text/hostlist.hpp"
#include "libbase/text/signals.hpp"
#include "libcomm/job/job_spec.hpp"
#include "scored/attempt/attempt_files.hpp"
#include "scored/keeper/launch/open_mpi_settings.hpp"
#include "scored/keeper/launch/rank_environment.hpp"

namespace sc {
namespace {

constexpr Duration kStartLimit = 60s;
// Enough to empty a socket.
constexpr int kLastReads = 16;

std::string mark_of(const pb::Launch& launch) {
  return attempt_mark(AttemptId{launch.attempt_id()}, launch.node());
}

Result<Words> node_names(const pb::Launch& launch) {
  auto names = expand_hostlist(launch.nodes());
  if (names && std::ssize(*names) == launch.ranks_per_node_size()) return names;
  return fail("the watcher's list of nodes, {}, does not fit the job's {} nodes", printable(launch.nodes(), 60),
              launch.ranks_per_node_size());
}

// Not the job's, whose paths may lead to another build of the library.
Words server_environment(const pb::Launch& launch) {
  return {fmt::format("{}={}", kMarkVariable, mark_of(launch)), "PATH=" + environment_value("PATH"),
          "LD_LIBRARY_PATH=" + environment_value("LD_LIBRARY_PATH"),
          // The one store that clients of every version can read.
          "PMIX_MCA_gds=hash",
          // Names that differ only after a dot are different nodes.
          "PMIX_MCA_pmix_keep_fqdn_hostnames=1",
          // These would wake GPUs and look for displays.
          "HWLOC_PLUGINS_PATH="};
}

bool has_unread(const Fd& socket) {
  int bytes = 0;
  return socket && ioctl(socket.get(), FIONREAD, &bytes) == 0 && bytes > 0;
}

}  // namespace

PmixService::PmixService(const pb::Launch& launch, const RankLauncher& launcher, KeeperCore& core,
                         CarryOut carry_out)
    : launch_(launch),
      launcher_(launcher),
      core_(core),
      carry_out_(std::move(carry_out)),
      scan_(launch.spec(), launcher),
      roster_(launch.ranks_per_node(static_cast<int>(launch.position()))) {}

void PmixService::greet(std::uint16_t port, TimePoint now) {
  port_to_greet_with_ = port;
  deadline_ = now + kStartLimit;
}

void PmixService::send_greeting(const JobFindings& found, TimePoint now) {
  PmiWork work;
  work.contribution = make_greeting(*port_to_greet_with_, found.command.mpi);
  port_to_greet_with_.reset();
  deadline_ = kNever;
  if (found.script.exit_code == 0) return carry_out_(work);
  // Without this node's part, no rank starts anywhere.
  core_.on_failure(make_failure(pb::Failure::CANNOT_START, found.script.exit_code,
                                fmt::format("cannot run {} on {}: {}", printable(found.script.program, 500),
                                            launch_.node(), found.script.fault),
                                to_stamp(now)));
}

void PmixService::step(TimePoint now) {
  if (const JobFindings* found = scan_.findings(); found && port_to_greet_with_) send_greeting(*found, now);
  if (deadline_ != kNever && core_.frozen()) deadline_ = now + kStartLimit;
  if (now >= deadline_) {
    deadline_ = kNever;
    const std::string limit = format_duration(kStartLimit);
    if (server_started_) return give_up("was not ready within " + limit, now);
    core_.abandon(fmt::format("reading the program and its settings on {} took more than {}; check the file "
                              "systems there",
                              launch_.node(), limit),
                  0s, now);
  }
  // Not sooner: the child of a wrapper that the stop signal killed may still want to finalize.
  if (server_.pid() != 0 && core_.ranks_are_over() && children_of(getpid()).size() <= 1) server_.kill();
}

void PmixService::on_greetings(const pb::Exchange& everyone, TimePoint now) {
  const auto nodes = node_names(launch_);
  const auto kind = nodes.and_then([&](const Words& names) {
    return agree_on_mpi({everyone.parts().begin(), everyone.parts().end()}, names);
  });
  if (!kind) {
    return core_.on_failure(
        make_failure(pb::Failure::CANNOT_START, kExitRuntime, kind.error().message, to_stamp(now)));
  }
  job_.set_name(fmt::format("score.{}.{:x}", launch_.job_id(), launch_.attempt_id()));
  job_.set_folder(mpi_folder(mark_of(launch_)));
  job_.mutable_nodes()->Add(nodes->begin(), nodes->end());
  *job_.mutable_first_ranks() = launch_.first_ranks();
  *job_.mutable_ranks_per_node() = launch_.ranks_per_node();
  job_.set_position(launch_.position());
  if (*kind == MpiKind::kOpenMpi) return start_server(now);

  const bool has_peers = launch_.ranks_per_node_size() > 1 || launch_.ranks_per_node(0) > 1;
  if (launch_.spec().mpi() == pb::JobSpec::MPI_AUTO && has_peers) {
    if (const auto opened = open_port(); !opened) return give_up(opened.error().message, now);
  }
  core_.on_peers_ready();
}

Result<> PmixService::open_port() {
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

void PmixService::start_server(TimePoint now) {
  if (core_.ranks_are_over()) return;
  server_started_ = true;
  if (const auto started = spawn_server(); !started)
    return give_up("did not start: " + started.error().message, now);
  core_.on_aide_started();
  deadline_ = now + kStartLimit;
}

Result<> PmixService::spawn_server() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    return fail_errno("cannot make a socket");
  link_.reset(ends[0]);
  Fd theirs(ends[1]);
  socket_ = MessageSocket(link_.get());

  pb::ToPmix order;
  *order.mutable_job() = job_;
  socket_.send(order);
  // Our copy stays open, so that a rank waits rather than runs alone if the server dies.
  return server_.start(launcher_, {sibling_program("scpmix"), std::to_string(kRankPmiFd)},
                       server_environment(launch_), std::move(theirs),
                       Fd(fcntl(listener_.get(), F_DUPFD_CLOEXEC, 0)));
}

void PmixService::watch(PollSet& ready) {
  if (port_to_greet_with_) ready.add(scan_.fd(), POLLIN, [] {});
  if (!server_started_ && !core_.ranks_are_over() && !core_.frozen())
    ready.add(listener_.get(), POLLIN, [this] { start_server(boot_now()); });
  server_.watch(ready);
  ready.add(link_.get(), POLLIN, [this] { receive(); });
  if (socket_.has_unsent()) ready.add(link_.get(), POLLOUT, [this] { socket_.flush(); });
}

void PmixService::receive() {
  if (!link_) return;
  const auto received = socket_.receive([this](std::string_view bytes) {
    pb::FromPmix report;
    if (!parse_message(bytes, report)) return;
    if (report.ready().ranks_size() !=
        static_cast<int>(launch_.ranks_per_node(static_cast<int>(launch_.position())))) {
      return carry_out_(roster_.on_report(report));
    }
    ready_ = report.ready();
    deadline_ = kNever;
    core_.on_peers_ready();
  });
  if (received) return;
  // Its exit tells why.
  server_.kill();
  socket_ = MessageSocket(-1);
  link_.reset();
}

void PmixService::offer(std::uint32_t local_rank, Variables& variables) const {
  if (job_.on_demand()) {
    offer_pmix(variables, promised_pmix_variables(job_, core_.rank_of(local_rank), port_), launch_,
               job_.folder(), usable_cpus());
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
  for (int reads = 0; reads < kLastReads && has_unread(link_); ++reads) receive();
}

void PmixService::on_child_exit(pid_t pid, int wait_status, TimePoint now) {
  if (pid != server_.pid()) return;
  deadline_ = kNever;
  const std::string how = server_.on_exit(wait_status);
  if (core_.ranks_are_over()) return;
  const bool never_ran = exit_code_of(wait_status) == kExitRuntime;
  give_up(never_ran ? "could not be run; install scpmix beside sckeeper, where the job's user may run it" : how,
          now);
}

void PmixService::give_up(std::string_view what, TimePoint now) {
  core_.abandon(fmt::format("the PMIx server on {} {}", launch_.node(), what),
                Duration(launch_.spec().stop_grace()), now);
}

}  // namespace sc
