// The keeper's part in `score shell` and `score stack`, and in saving the stacks of an attempt that has hung.
#include <sys/socket.h>

#include "libbase/os/process.hpp"
#include "libcomm/job/plan.hpp"
#include "scored/attempt/attempt_files.hpp"
#include "scored/attempt/container_handover.hpp"
#include "scored/inside/visit_outcome.hpp"
#include "scored/keeper/keeper.hpp"
#include "scored/keeper/launch/rank_environment.hpp"

namespace sc {
namespace {

constexpr std::size_t kMaxStackVisitors = 8;

}  // namespace

void Keeper::on_visit(Visitor visitor) {
  if (visitor.visit.has_shell()) {
    if (const auto started = start_shell(visitor); !started)
      end_visit(visitor.connection.get(), 0, started.error().message);
  } else if (stack_visitors_.size() == kMaxStackVisitors) {
    end_visit(visitor.connection.get(), 0, "too many others are waiting for its stacks; try again");
  } else {
    stack_visitors_.push_back(std::move(visitor));
  }
}

Result<> Keeper::start_shell(Visitor& visitor) {
  const pb::Visit::Shell& shell = visitor.visit.shell();
  const std::uint32_t local = shell.rank() - own_ranks(launch_).first;
  if (local >= ranks_.size() || visitor.files.size() != 3) return fail("it has no such rank");
  const bool is_starting = containers_.contains(local) && containers_.at(local).is_starting();
  if (!ranks_[local].has_started || is_starting) return fail("the rank has not started yet");
  if (core_.ranks_are_over() || first_process_of(local) == 0)
    return fail("the rank has ended, or is being stopped");
  if (!core_.may_start_ranks(boot_now()))
    return fail("the job is frozen, and a shell would be too; resume it, or wait for its turn");

  const RoleRun& role = role_of(local);
  const std::uint32_t in_seat = local - role.first_local;
  Variables variables = variables_of(role, in_seat);
  apply_findings(variables, *role.scan->findings(), containers_.contains(local));
  if (!shell.terminal_type().empty()) variables["TERM"] = shell.terminal_type();
  const Words environment = helper_environment(std::move(variables));
  Words command(shell.argv().begin(), shell.argv().end());
  // The connection stays open here too, for the refusal that may yet follow.
  const RankStreams streams{std::move(visitor.files[0]), std::move(visitor.files[1]),
                            std::move(visitor.files[2]), duplicate(visitor.connection.get())};
  if (containers_.contains(local)) return containers_.at(local).start_shell(command, environment, streams);
  command.insert(command.begin(), {sibling_program(kEntryProgram), kGuardOption, std::to_string(kRankPmiFd)});
  return launcher_->start_guest(command, environment, cpus_of(role.launch, in_seat), streams).map([](pid_t) {});
}

// One capture runs at a time, because a thread can have only one tracer.
void Keeper::step_stacks(TimePoint now) {
  // The watcher waits for the stacks of a hang only as long as one capture can take.
  if (captures_for_ && core_.awaits_saved_stacks()) {
    capture_.reset();
    end_capture("the job has just been found hung; try again");
  }
  if (capture_ && capture_->is_over(now)) {
    capture_.reset();
    end_capture({});
  }
  while (!capture_ && (core_.awaits_saved_stacks() || !stack_visitors_.empty())) {
    StackCapture::Orders orders;
    if (core_.awaits_saved_stacks()) {
      // The kernel no longer says what a sleep is for, once a tracer has interrupted it.
      record_rank_states();
      orders.output = AttemptFiles(start_.state_folder(), AttemptId{launch_.attempt_id()}).stacks_file();
    } else {
      orders.output = std::move(stack_visitors_.front().files.front());
      captures_for_ = std::move(stack_visitors_.front().connection);
      stack_visitors_.pop_front();
    }
    if (const auto started = start_capture(std::move(orders), now); !started) {
      capture_.reset();
      end_capture(started.error().message);
    }
  }
}

void Keeper::end_capture(std::string_view failure) {
  if (captures_for_) {
    end_visit(captures_for_.get(), 0, failure);
  } else {
    core_.on_stacks_saved();
  }
  captures_for_.reset();
}

Result<> Keeper::start_capture(StackCapture::Orders orders, TimePoint now) {
  using Home = RankTarget::Home;
  for (std::uint32_t local = 0; local < ranks_.size(); ++local) {
    const bool in_container = containers_.contains(local);
    if (!ranks_[local].has_started || (in_container && containers_.at(local).is_starting())) continue;
    RankTarget& target = orders.ranks.emplace_back(RankTarget{core_.rank_of(local), first_process_of(local)});
    if (in_container) target.home = core_.is_frozen() ? Home::kFrozenContainer : Home::kContainer;

    auto sockets = make_socket_pair(SOCK_SEQPACKET);
    if (!sockets) return fail(sockets.error());
    orders.tracers.push_back(std::move(sockets->theirs));
    if (target.home == Home::kContainer) {
      containers_.at(local).start_tracer(sockets->ours);
    } else {
      trace_as(launcher_->account(), target.pid, std::move(sockets->ours));
    }
  }
  if (orders.ranks.empty()) return fail("no rank has started there yet");
  orders.search_path = value_of(variables_of(roles_.front(), 0), "PATH");
  orders.account = launcher_->account();
  return capture_.emplace().start(orders, now);
}

}  // namespace sc
