#include "scored/supervisor/keepers.hpp"

#include <sys/socket.h>

#include <array>

#include "libbase/exit_codes.hpp"
#include "libbase/os/process.hpp"
#include "libbase/time/clock.hpp"
#include "libcomm/job/job_spec.hpp"
#include "scored/attempt/containment.hpp"
#include "scored/attempt/old_output.hpp"
#include "scored/attempt/spool.hpp"

namespace sc {
namespace {

// How long a keeper that holds its lock may take to answer a new scored.
constexpr Duration kAdoptionLimit = 5s;

Result<pid_t> spawn_keeper(const AttemptFiles& files, const pb::KeeperStart& start, const Fd& socket) {
  const std::string mark = attempt_mark(AttemptId{start.launch().attempt_id()}, start.launch().node());
  const auto claim = start.has_inherited_failure()
                         ? files.claim_again()
                         : files.claim(start.cgroup(), start.launch().spec().user().name());
  if (!claim) return fail(claim.error());
  return spawn({sibling_program(kKeeperProgram), mark},
               {-1, -1, -1, claim->lock.get(), claim->listener.get(), socket.get()});
}

}  // namespace

Keepers::Keepers(EventLoop& loop, KeeperSettings settings, Handlers handlers)
    : loop_(loop),
      settings_(std::move(settings)),
      handlers_(std::move(handlers)),
      bystanders_(children_of(getpid())),
      prune_timer_(loop),
      starter_(loop),
      freezer_(loop),
      cleaner_(loop) {}

Keepers::Entry& Keepers::add(AttemptId attempt) { return entries_.try_emplace(attempt, loop_).first->second; }

// This runs before the first heartbeat, so it may wait for the disk.
void Keepers::adopt(Callback done) {
  const auto attempts = AttemptFiles::find_all(settings_.state_folder);
  if (attempts.empty()) return done();
  on_adopted_ = std::move(done);
  being_adopted_ = attempts.size();
  for (const AttemptId attempt : attempts) {
    Entry& entry = add(attempt);
    entry.being_adopted = true;
    auto socket = files(attempt).connect();
    if (socket) link(attempt, std::move(*socket));
    entry.timer.after(socket ? kAdoptionLimit : 0s, [this, attempt] { sweep(attempt); });
  }
}

void Keepers::mark_adopted(Entry& entry) {
  if (std::exchange(entry.being_adopted, false) && --being_adopted_ == 0) loop_.post(std::move(on_adopted_));
}

void Keepers::start(pb::Launch launch) {
  const AttemptId attempt{launch.attempt_id()};
  Entry& entry = add(attempt);
  entry.status.set_owner(launch.spec().user().name());
  if (on_start_) on_start_(attempt);
  const bool needs_tidying = !launch.spec().cleanup().empty() || !launch.spec().container_image().empty();
  pb::KeeperStart start;
  *start.mutable_launch() = std::move(launch);
  start.set_state_folder(settings_.state_folder);
  if (!settings_.cgroups.folder.empty())
    start.set_cgroup(settings_.cgroups.folder / ("score-" + attempt_mark(attempt, settings_.node)));
  start.set_can_fork_into_cgroup(settings_.cgroups.can_fork_into);
  start.set_open_file_limit(settings_.open_file_limit);
  if (needs_tidying) entry.start_for_tidying = start;
  run_keeper(attempt, std::move(start));
}

void Keepers::run_keeper(AttemptId attempt, pb::KeeperStart start) {
  const auto refuse = [this, attempt](const Error& error) {
    finish(attempt, failed(attempt, pb::AttemptReport::ENDED,
                           fmt::format("scored on {} {}", settings_.node, error.message)));
  };
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return refuse(fail_errno("cannot make a socket").value());
  }
  link(attempt, Fd(ends[0]));
  pb::ToKeeper message;
  *message.mutable_start() = std::move(start);
  send(attempt, message);

  // The keeper's end stays open until the result is in, or a failed start would look like a dead keeper.
  const auto theirs = std::make_shared<Fd>(ends[1]);
  ++starting_;
  starter_.run([place = files(attempt), message = std::move(message),
                theirs] { return spawn_keeper(place, message.start(), *theirs); },
               [this, refuse, theirs](const Result<pid_t>& pid) {
                 --starting_;
                 *theirs = Fd();
                 if (!pid) refuse(pid.error());
               });
}

void Keepers::link(AttemptId attempt, Fd socket) {
  entries_.at(attempt).link = std::make_unique<KeeperLink>(
      loop_, std::move(socket),
      [this, attempt](const pb::FromKeeper& message) { on_message(attempt, message); },
      [this, attempt] { on_link_closed(attempt); });
}

void Keepers::on_message(AttemptId attempt, const pb::FromKeeper& message) {
  Entry& entry = entries_.at(attempt);
  if (message.has_status()) {
    entry.status = message.status();
    entry.timer.cancel();
    // NodeCore leaves a keeper alone from here on. Its kill, the removal and the cleanup each have this limit.
    if (entry.status.report().phase() == pb::AttemptReport::KILLING)
      entry.timer.after(3 * settings_.kill_timeout + kAdoptionLimit, [this, attempt] { sweep(attempt); });
    handlers_.on_status(entry.status);
    mark_adopted(entry);
  } else if (message.has_exchange()) {
    if (entry.contributions.size() == 2) entry.contributions.pop_front();
    entry.contributions.push_back(message.exchange());
    handlers_.on_contribution(message.exchange());
  }
}

void Keepers::on_link_closed(AttemptId attempt) {
  const pb::AttemptReport& last = entries_.at(attempt).status.report();
  last.phase() == pb::AttemptReport::ENDED ? finish(attempt, last) : sweep(attempt);
}

void Keepers::tell(AttemptId attempt, const pb::Control& control) {
  const auto found = entries_.find(attempt);
  if (found != entries_.end() && found->second.link) found->second.link->send_control(control);
}

void Keepers::send(AttemptId attempt, const pb::ToKeeper& message) {
  const auto found = entries_.find(attempt);
  if (found != entries_.end() && found->second.link) found->second.link->send(message);
}

void Keepers::freeze(AttemptId attempt) {
  const pb::KeeperStatus& status = entries_.at(attempt).status;
  freezer_.run(
      [status, mark = attempt_mark(attempt, settings_.node)] {
        Containment ranks(status.cgroup(), status.pid());
        if (status.has_containers()) ranks.set_containers(find_containers(mark));
        ranks.freeze();
        return true;
      },
      [this, attempt](bool /*done*/) { handlers_.on_frozen(attempt); });
}

void Keepers::sweep(AttemptId attempt) {
  Entry& entry = entries_.at(attempt);
  if (entry.finished || std::exchange(entry.sweeping, true)) return;
  entry.link.reset();
  entry.timer.cancel();
  // Behind any start that is still under way, which could otherwise fork a keeper after the sweep.
  starter_.run([place = files(attempt)] { return place.read_exit(); },
               [this, attempt](const std::optional<pb::AttemptReport>& record) {
                 if (!is_active(attempt)) return;
                 if (record) return finish(attempt, *record);
                 sweep_round(attempt, StabilityPoller(boot_now(), settings_.kill_timeout, {1ms, 500ms}));
               });
}

void Keepers::sweep_round(AttemptId attempt, StabilityPoller poller) {
  const SweepTarget target{files(attempt), attempt_mark(attempt, settings_.node), bystanders_};
  const auto find_survivors = [target] {
    // The lock first: once it is free, nothing can add to what the sweep finds.
    const bool locked = target.files.is_locked();
    const Pids found = sweep_once(target);
    return found.empty() && locked ? std::string("the process that holds its lock") : describe_processes(found);
  };
  Entry& entry = entries_.at(attempt);
  entry.timer.after(settings_.kill_timeout, [this, attempt, poller] {
    on_swept(attempt, poller, "a process that is too stuck even to be looked at");
  });
  entry.sweeper.run(find_survivors, [this, attempt, poller](const std::string& survivors) {
    if (is_active(attempt)) on_swept(attempt, poller, survivors);
  });
}

void Keepers::on_swept(AttemptId attempt, StabilityPoller poller, const std::string& survivors) {
  const bool waiting = poller.on_poll(survivors.empty(), boot_now()) == StabilityPoller::Verdict::kWaiting;
  pb::KeeperStatus status;
  pb::AttemptReport& report = *status.mutable_report();
  report = failed(attempt, waiting ? pb::AttemptReport::KILLING : pb::AttemptReport::ENDED,
                  fmt::format("the keeper on {} died or stopped answering, so the ranks there were killed",
                              settings_.node));
  if (!waiting) {
    report.set_survivors(survivors);
    return tidy_up(attempt, report);
  }
  handlers_.on_status(status);
  Entry& entry = entries_.at(attempt);
  entry.timer.at(poller.next_poll(), [this, attempt, poller] { sweep_round(attempt, poller); });
  mark_adopted(entry);
}

// A second keeper does what the dead one would have done last. There is no third.
void Keepers::tidy_up(AttemptId attempt, pb::AttemptReport report) {
  Entry& entry = entries_.at(attempt);
  auto start = std::exchange(entry.start_for_tidying, {});
  if (start && report.survivors().empty()) {
    *start->mutable_inherited_failure() = report.failure();
    entry.sweeping = false;
    entry.timer.after(kAdoptionLimit + settings_.kill_timeout, [this, attempt] { sweep(attempt); });
    return run_keeper(attempt, std::move(*start));
  }
  if (entry.status.has_cleanup()) {
    report.set_cleanup_failure(fmt::format("job {} on {}: its --cleanup command was lost with its keeper",
                                           entry.status.job_id(), settings_.node));
  }
  finish(attempt, report);
}

pb::AttemptReport Keepers::failed(AttemptId attempt, pb::AttemptReport::Phase phase, std::string why) const {
  pb::AttemptReport report = entries_.at(attempt).status.report();
  report.set_attempt_id(raw(attempt));
  report.set_phase(phase);
  if (!report.has_failure()) {
    *report.mutable_failure() =
        make_failure(pb::Failure::NODE, kExitRuntime, std::move(why), to_stamp(boot_now()));
  }
  return report;
}

void Keepers::finish(AttemptId attempt, const pb::AttemptReport& report) {
  Entry& entry = entries_.at(attempt);
  entry.finished = true;
  entry.link.reset();
  entry.timer.cancel();
  handlers_.on_finished(report);
  mark_adopted(entry);
}

void Keepers::forget(AttemptId attempt) {
  entries_.erase(attempt);
  cleaner_.run([place = files(attempt), mark = attempt_mark(attempt, settings_.node)] {
    remove_tree(mpi_folder(mark));
    Containment(place.cgroup(), 0).remove_cgroup();
    place.forget();
    compress_spool(place.output_folder());
  });
  if (prune_timer_.pending()) return;
  prune_timer_.after(5s, [this] {
    cleaner_.run(
        [folder = settings_.state_folder, limit = settings_.output_limit] { evict_old_output(folder, limit); });
  });
}

bool Keepers::is_active(AttemptId attempt) const {
  const auto found = entries_.find(attempt);
  return found != entries_.end() && !found->second.finished;
}

const pb::KeeperStatus& Keepers::status(AttemptId attempt) const {
  const auto found = entries_.find(attempt);
  return found == entries_.end() ? pb::KeeperStatus::default_instance() : found->second.status;
}

std::vector<pb::Exchange> Keepers::recent_contributions() const {
  std::vector<pb::Exchange> all;
  for (const auto& [attempt, entry] : entries_)
    all.insert(all.end(), entry.contributions.begin(), entry.contributions.end());
  return all;
}

}  // namespace sc
