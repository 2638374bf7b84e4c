#include "scored/supervisor/keepers.hpp"

#include <sys/socket.h>

#include "libbase/os/fd_passing.hpp"
#include "libbase/os/process.hpp"
#include "libbase/overloaded.hpp"
#include "libbase/time/clock.hpp"
#include "scored/attempt/containment.hpp"
#include "scored/attempt/old_output.hpp"
#include "scored/attempt/spool.hpp"

namespace sc {
namespace {

// An ended attempt's files are removed this late, so that the work does not slow the job's end or its restart.
constexpr Duration kTidyDelay = 500ms;

// Notes the start in the state folder, and forks a keeper that inherits the attempt's lock and socket. If one
// is `waiting`, it is given those instead. It has a mark of its own only if it is the spare.
Result<> claim_and_fork(const AttemptFiles& files, const pb::KeeperStart& start, const Fd& socket,
                        const SpareKeeper::Started& waiting) {
  const std::string mark = attempt_mark(AttemptId{start.launch().attempt_id()}, start.launch().node());
  const auto claim = start.has_inherited_failure()
                         ? files.claim_again()
                         : files.claim(start.cgroup(), start.launch().spec().user().name());
  if (!claim) return fail(claim.error());
  if (is_task(JobId{start.launch().job_id()})) files.mark_as_task();
  const std::vector handed{claim->lock.get(), claim->listener.get(), socket.get()};
  const bool can_be_swept = waiting.mark.empty() || files.note_spare_mark(waiting.mark);
  if (waiting.socket && can_be_swept && send_with_fds(waiting.socket.get(), kTakeAttempt, handed)) return {};
  return spawn({sibling_program(kKeeperProgram), mark}, {-1, -1, -1, handed[0], handed[1], handed[2]})
      .map([](pid_t) {});
}

}  // namespace

Keepers::Keepers(EventLoop& loop, KeeperSettings settings, Handlers handlers)
    : loop_(loop),
      settings_(std::move(settings)),
      handlers_(std::move(handlers)),
      core_(settings_.node, settings_.kill_timeout),
      bystanders_(children_of(getpid())),
      timer_(loop),
      tidy_timer_(loop),
      prune_timer_(loop),
      starter_(loop),
      freezer_(loop),
      cleaner_(loop),
      waiting_(loop, starter_),
      spare_(loop, starter_, settings_.node) {}

void Keepers::adopt(Callback done) {
  on_adopted_ = std::move(done);
  for (const AttemptId attempt : AttemptFiles::find_all(settings_.state_folder)) {
    auto socket = files(attempt).connect();
    core_.adopt(attempt, socket.has_value(), boot_now());
    if (socket) link(attempt, std::move(*socket));
  }
  step();
}

pb::KeeperStart Keepers::make_start(pb::Launch launch) const {
  const AttemptId attempt{launch.attempt_id()};
  pb::KeeperStart start;
  *start.mutable_launch() = std::move(launch);
  start.set_state_folder(settings_.state_folder);
  if (!settings_.cgroups.folder.empty())
    start.set_cgroup(settings_.cgroups.folder / ("score-" + mark(attempt)));
  start.set_can_fork_into_cgroup(settings_.cgroups.can_fork_into);
  start.set_open_file_limit(settings_.open_file_limit);
  return start;
}

void Keepers::start(pb::Launch launch) {
  const AttemptId attempt{launch.attempt_id()};
  pb::KeeperStart start = make_start(std::move(launch));
  if (const auto cgroup = waiting_.cgroup_of(attempt)) start.set_cgroup(*cgroup);
  core_.start(std::move(start));
  if (on_start_) on_start_(attempt);
  step();
}

void Keepers::sweep(AttemptId attempt) {
  core_.sweep(attempt);
  step();
}

void Keepers::on_deadline() {
  for (SupervisorEffect& effect : core_.step(boot_now())) carry_out(effect);
  step();
}

void Keepers::step() {
  // An effect that fails at once leads to further effects.
  for (auto effects = core_.take_effects(); !effects.empty(); effects = core_.take_effects()) {
    for (SupervisorEffect& effect : effects) carry_out(effect);
  }
  timer_.at(core_.next_deadline(), [this] { on_deadline(); });
  if (on_adopted_ && !core_.is_adopting()) loop_.post(std::exchange(on_adopted_, nullptr));
}

void Keepers::carry_out(SupervisorEffect& effect) {
  using namespace supervisor_effect;
  std::visit(Overloaded{
                 [&](SpawnKeeper& order) { spawn_keeper(std::move(order.start)); },
                 [&](const Unlink& order) { links_.erase(order.attempt); },
                 [&](const ReadExitRecord& order) { read_exit_record(order.attempt); },
                 [&](const KillProcesses& order) { kill_processes(order.attempt); },
                 [&](const ReportStatus& order) { handlers_.on_status(order.status); },
                 [&](const ReportFinished& order) { handlers_.on_finished(order.report); },
             },
             effect);
}

void Keepers::spawn_keeper(pb::KeeperStart start) {
  const AttemptId attempt{start.launch().attempt_id()};
  auto sockets = make_socket_pair(SOCK_STREAM);
  if (!sockets) return core_.on_spawn_failed(attempt, sockets.error().message, boot_now());
  link(attempt, std::move(sockets->ours));
  SpareKeeper::Started waiting{waiting_.take(attempt), ""};
  if (!waiting.socket && !start.has_inherited_failure())
    waiting = spare_.take().value_or(SpareKeeper::Started());
  pb::ToKeeper message;
  *message.mutable_start() = std::move(start);
  send(attempt, message);

  // The keeper's end stays open until the result is in, or a failed start would look like a dead keeper.
  const auto theirs = std::make_shared<Fd>(std::move(sockets->theirs));
  ++starting_;
  starter_.run([place = files(attempt), message = std::move(message), theirs,
                waiting = std::make_shared<SpareKeeper::Started>(
                    std::move(waiting))] { return claim_and_fork(place, message.start(), *theirs, *waiting); },
               [this, attempt, theirs](const Result<>& started) {
                 --starting_;
                 *theirs = Fd();
                 if (started) return;
                 core_.on_spawn_failed(attempt, started.error().message, boot_now());
                 step();
               });
}

void Keepers::link(AttemptId attempt, Fd socket) {
  const auto on_message = [this, attempt](const pb::FromKeeper& message) {
    if (message.has_exchange()) handlers_.on_contribution(message.exchange());
    if (message.has_last_records()) handlers_.on_last_records(attempt, message.last_records());
    if (!message.has_status()) return;
    core_.on_status(attempt, message.status(), boot_now());
    step();
  };
  const auto on_close = [this, attempt] {
    core_.on_link_closed(attempt);
    step();
  };
  links_.try_emplace(attempt, loop_, std::move(socket), on_message, on_close);
}

void Keepers::tell(AttemptId attempt, const pb::Control& control) {
  if (links_.contains(attempt)) links_.at(attempt).send_control(control);
}

void Keepers::send(AttemptId attempt, const pb::ToKeeper& message) {
  if (links_.contains(attempt)) links_.at(attempt).send(message);
}

void Keepers::freeze(AttemptId attempt) {
  freezer_.run(
      [keeper = status(attempt), its_mark = mark(attempt)] {
        Containment ranks(keeper.cgroup(), keeper.pid());
        if (keeper.has_containers()) ranks.set_containers(find_containers(its_mark));
        ranks.freeze();
        return true;
      },
      [this, attempt](bool /*done*/) { handlers_.on_frozen(attempt); });
}

// This runs on the thread that forks keepers, and so waits for any start that is still under way.
void Keepers::read_exit_record(AttemptId attempt) {
  starter_.run([place = files(attempt)] { return place.read_exit(); },
               [this, attempt](const std::optional<pb::AttemptReport>& record) {
                 core_.on_exit_record(attempt, record, boot_now());
                 step();
               });
}

void Keepers::kill_processes(AttemptId attempt) {
  Worker& sweeper = sweepers_.try_emplace(attempt, loop_).first->second;
  sweeper.run([target = SweepTarget{files(attempt), mark(attempt), bystanders_}] { return sweep_once(target); },
              [this, attempt](const std::string& found) {
                core_.on_killed(attempt, found, boot_now());
                step();
              });
}

void Keepers::forget(AttemptId attempt) {
  core_.forget(attempt);
  forgotten_.push_back(attempt);
  // A keeper that was swept could not free its shared memory, so that is not put off.
  if (sweepers_.erase(attempt) > 0) return tidy();
  if (!tidy_timer_.pending()) tidy_timer_.after(kTidyDelay, [this] { tidy(); });
}

void Keepers::tidy() {
  tidy_timer_.cancel();
  for (const AttemptId attempt : std::exchange(forgotten_, {})) {
    cleaner_.run([place = files(attempt), its_mark = mark(attempt)] {
      remove_mpi_folders(its_mark);
      Containment(place.cgroup(), 0).remove_cgroup();
      place.forget();
      compress_spool(place.output_folder());
    });
  }
  // Attempts that end close together share one look at all the old output.
  if (prune_timer_.pending()) return;
  prune_timer_.after(5s, [this] {
    cleaner_.run(
        [folder = settings_.state_folder, limit = settings_.output_limit] { evict_old_output(folder, limit); });
  });
}

}  // namespace sc
