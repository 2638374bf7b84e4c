#include "scwatch/core/jobs/job.hpp"

#include <algorithm>
#include <cassert>

#include "libbase/text/hostlist.hpp"
#include "libcomm/job/job_spec.hpp"
#include "libcomm/job/seats.hpp"
#include "libcomm/proto/state_names.hpp"
#include "scwatch/core/jobs/history.hpp"
#include "scwatch/core/jobs/job_states.hpp"
#include "scwatch/core/jobs/trouble_spots.hpp"

namespace sc {
namespace {

constexpr int kKeptAttempts = 32;
constexpr int kKeptSignals = 16;

// An array has the events of its start and its end. Those of its tasks would push out all others.
bool is_routine(std::string_view event) {
  return event == "job.started" || event == "job.stopping" || event == "job.ended";
}

}  // namespace

Duration patience_of(const Config& config, const pb::JobSpec& spec) {
  return spec.has_patience() ? Duration(spec.patience()) : config.watch.patience;
}

std::uint64_t min_free_memory_of(const Config& config, const pb::JobSpec& spec) {
  return spec.has_min_free_memory() ? spec.min_free_memory() : config.watch.min_free_memory;
}

// That is as long as the watcher waits for the node, and at least through a reload.
Duration orphan_limit_of(const Config& config, const pb::JobSpec& spec) {
  return std::max<Duration>(config.watch.timeout + patience_of(config, spec), 2s);
}

Job::Job(Context& context, const Nodes& nodes, Leases& leases, pb::JobRecord record,
         std::shared_ptr<pb::JobSpec> spec)
    : context_(context),
      nodes_(nodes),
      leases_(leases),
      record_(std::move(record)),
      shared_spec_(std::move(spec)),
      run_clock_(context, record_),
      demand_(demand_of(id(), spec_)) {
  if (has_run()) plan_nodes_ = nodes.in_plan_of(attempt());
  // A store that was restored from a backup may hold an id that has been used since. A leader that takes over
  // keeps the id, so that the loss of a leading box is followed by a warm start too.
  if (record_.next_attempt_id() != 0 && !context.config.elects_leader())
    edit().set_next_attempt_id(context.random() | 1U);
  if (!is_placed()) return;
  watch_.emplace(context.agenda, spec_, attempt());
  leases.inherit(attempt());
}

pb::JobRecord& Job::edit() {
  context_.journal.mark_job(id());
  summary_.reset();
  // A task takes its revisions from its array, so that one number tells a client which tasks have changed.
  record_.mutable_view()->set_revision(array_ != nullptr ? array_->edit().view().revision()
                                                         : record_.view().revision() + 1);
  return record_;
}

pb::JobRecord& Job::edit_lazily() {
  context_.journal.mark_job_lazily(id());
  summary_.reset();
  return record_;
}

pb::Attempt& Job::latest_attempt(pb::JobRecord& record) {
  return *record.mutable_view()->mutable_attempts()->rbegin();
}

void Job::set_state(pb::JobState state, const std::string& reason) {
  if (state == record_.view().state() && reason == record_.view().reason()) return;
  pb::JobView& view = *edit().mutable_view();
  assert(state == view.state() || has_transition(kJobTransitions, view.state(), state));
  view.set_state(state);
  view.set_reason(reason);
  run_clock_.set_running(ranks_may_run(view));
}

void Job::add_event(std::string type, Level level, const std::string& message) {
  if (is_task(id()) && is_routine(type))
    return context_.log(level, {}, fmt::format("job {} {}", id(), message));
  context_.events.add_for_job(id(), std::move(type), level, message);
}

bool Job::has_restarts_left() const {
  if (spec_.restart_window() > 0) {
    const auto is_recent = [&](std::int64_t time) {
      return run_clock_.elapsed().count() - time < spec_.restart_window();
    };
    return std::ranges::count_if(record_.restart_times(), is_recent) < spec_.max_restarts();
  }
  const std::uint32_t used = record_.view().restarts() - record_.excused_restarts();
  return spec_.max_restarts() == kRestartAlways || used < spec_.max_restarts();
}

void Job::start(pb::Attempt planned) {
  assert(!is_placed() && !planned.plan().empty() && record_.unconfirmed_rows().empty());
  edit().set_orphan_limit(orphan_limit_of(context_.config, spec_).count());
  const std::string ranks =
      count_of(planned.plan().rbegin()->first_rank() + planned.plan().rbegin()->ranks(), "rank");
  planned.set_id(record_.next_attempt_id() != 0 ? record_.next_attempt_id() : context_.random() | 1U);
  if (spec_.warm()) edit().set_next_attempt_id(context_.random() | 1U);
  planned.set_number(has_run() ? attempt().number() + 1 : 1);
  planned.set_started_unix_ms(context_.unix_ms());
  planned.set_nodes(fold_hostlist(nodes_of(planned)));
  if (has_roles(spec_)) {
    for (RoleIndex role = 0; role < role_count(spec_); ++role) {
      pb::RoleState& state = *planned.add_roles();
      state.set_role(role);
      state.set_is_checked(is_checked(role_at(spec_, role)));
    }
    planned.set_input_row(static_cast<std::uint32_t>(rows_of_role(planned, input_role(spec_)).front()));
  }
  if (copies().has_last()) {
    *planned.mutable_started_from() = copies().last();
    planned.mutable_started_from()->clear_parts();
  }
  edit().clear_grown_onto();
  if (record_.stop().why() == pb::Stop::GROWTH) {
    const Words before = nodes_of(attempt());
    for (const std::string& node : nodes_of(planned)) {
      if (std::ranges::count(before, node) == 0) edit().add_grown_onto(node);
    }
  }
  auto& attempts = *edit().mutable_view()->mutable_attempts();
  // The first attempt is always kept, for it has the job's first error.
  if (attempts.size() >= kKeptAttempts) attempts.erase(attempts.begin() + 1);
  attempts.Add(std::move(planned));

  plan_nodes_ = nodes_.in_plan_of(attempt());
  watch_.emplace(context_.agenda, spec_, attempt());
  leases_.open(attempt());
  run_clock_.begin_attempt();
  failed_at_ = TimePoint::min();
  expected_start_ = kNever;
  has_lost_claim_ = false;
  unfit_for_.reset();
  edit().mutable_view()->clear_waits_for_nodes();
  set_state(pb::RUNNING, "");
  if (spec_.share()) {
    // It waits for its first turn, with no ranks yet that would have to come to rest.
    set_turn(false);
    for (int row = 0; row < attempt().plan_size(); ++row) watch_->note_freeze_done(row, record_.turn_version());
  }

  if (attempt().number() == 1) {
    edit().mutable_view()->set_first_started_unix_ms(context_.unix_ms());
    return add_event("job.started", Level::kInfo,
                     fmt::format("started on {}, with {}", attempt().nodes(), ranks));
  }
  const std::string delay =
      stop_began_ ? fmt::format(", {} after the stop began", format_duration(context_.now() - *stop_began_))
                  : "";
  const std::string origin =
      copies().has_last() ? fmt::format(", from generation {}", copies().last().number()) : "";
  const bool is_own_doing =
      record_.stop().why() == pb::Stop::GROWTH || record_.stop().why() == pb::Stop::PREEMPTED;
  add_event("job.restarted", is_own_doing ? Level::kInfo : Level::kWarning,
            fmt::format("restarted on {} (attempt {}{}{}): {}", attempt().nodes(), attempt().number(), origin,
                        delay, record_.stop().text()));
  context_.events.drop_old_attempts(id(), kKeptAttempts);
}

void Job::ask_for_lease() {
  edit().set_lease_asked(true);
  context_.log(Level::kInfo, {},
               fmt::format("job {}: asking its nodes to take a lease, since it has a node to move to", id()));
}

void Job::note_lease_taken() {
  latest_attempt(edit()).set_leased(true);
  context_.log(Level::kInfo, {}, fmt::format("job {}: all its nodes have taken the lease", id()));
}

void Job::warn_of_cut(const pb::TroubleSpot& pair) {
  if (!record_.view().reason().empty()) return;
  const std::string cut = describe_cut(pair);
  pb::Event& event = context_.events.add("job.partitioned", Level::kWarning, pair.nodes(0).node(),
                                         fmt::format("job {}: {}", id(), cut));
  event.set_job(raw(id()));
  event.set_far_node(pair.nodes(1).node());
  set_state(pb::RUNNING, cut + "; if the ranks need that, check the cables, routes and firewalls between them");
}

void Job::withdraw_warning() { set_state(pb::RUNNING, ""); }

void Job::forget_trouble_spots(const std::function<bool(const pb::TroubleSpot&)>& is_cleared) {
  if (std::ranges::any_of(record_.trouble_spots(), is_cleared)) sc::forget_trouble_spots(edit(), is_cleared);
}

// These changes are lazy, so that an attempt on thousands of nodes does not cost thousands of commits.
void Job::advance_row(int row, bool started, bool gone) {
  const pb::PlanRow& before = attempt().plan(row);
  if ((!started || before.started()) && (!gone || before.gone())) return;
  // Whoever sits at a rank's terminal must hear at once that the keyboard is now that rank's.
  const bool wakes_client = spec_.has_terminal() && started && !before.started();
  pb::Attempt& open = latest_attempt(wakes_client ? edit() : edit_lazily());
  if (started) open.mutable_plan(row)->set_started(true);
  if (gone) {
    open.mutable_plan(row)->set_gone(true);
    context_.agenda.note_change();
  }
  if (state() == pb::STOPPING) {
    open.set_stopped_unix_ms(context_.unix_ms());
  } else if (open.running_unix_ms() == 0 && std::ranges::all_of(open.plan(), &pb::PlanRow::started)) {
    open.set_running_unix_ms(context_.unix_ms());
  }
}

void Job::set_role_state(const pb::RoleState& state) {
  const auto index = static_cast<int>(state.role());
  if (same_message(state, attempt().roles(index))) return;
  if (state.ready() && !attempt().roles(index).ready()) {
    context_.log(Level::kInfo, {},
                 fmt::format("job {}: the role {} is ready", id(), role_at(spec_, state.role()).name()));
  }
  *latest_attempt(edit()).mutable_roles(index) = state;
}

bool Job::note_stragglers(const std::vector<std::uint32_t>& ranks) {
  std::set<std::uint32_t> named(record_.stragglers().begin(), record_.stragglers().end());
  named.insert(ranks.begin(), ranks.end());
  if (std::ssize(named) == record_.stragglers_size()) return false;
  edit().mutable_stragglers()->Assign(named.begin(), named.end());
  return true;
}

void Job::set_imports(const google::protobuf::RepeatedPtrField<std::string>& imports) {
  if (!std::ranges::equal(imports, record_.imports())) *edit().mutable_imports() = imports;
}

void Job::set_image(const pb::Image& image) {
  const auto known = std::ranges::find(record_.images(), image.name(), &pb::Image::name);
  if (known == record_.images().end()) {
    *edit().add_images() = image;
  } else if (!same_message(*known, image)) {
    *edit().mutable_images(static_cast<int>(known - record_.images().begin())) = image;
  }
}

void Job::set_pulling(bool is_pulling) {
  const bool was_pulling = watch_->is_pulling();
  watch_->set_pulling(is_pulling);
  if (is_pulling || !was_pulling) return;
  // No rank starts before the pull has ended, and the pull may have begun under an earlier watcher.
  run_clock_.discount(run_clock_.elapsed_in_attempt());
  mark_run_time();
}

Gather::Outcome Job::take_part(int row, const pb::Exchange& part) {
  const auto outcome = watch_->take_part(row, part);
  // The round may be waiting for a node whose ranks have ended, which fails the attempt.
  if (outcome == Gather::Outcome::kWaiting && std::ranges::any_of(attempt().plan(), &pb::PlanRow::gone))
    context_.agenda.note_change();
  return outcome;
}

void Job::pause(const std::string& why, const Node* lost) {
  if (lost != nullptr && attempt().cause().node() != lost->name()) {
    pb::Attempt& open = latest_attempt(edit());
    *open.mutable_cause() = fault_of(context_, *lost);
    open.set_noticed_unix_ms(context_.unix_ms());
  }
  if (state() != pb::PAUSED) add_event("job.paused", Level::kWarning, "is paused: " + why);
  set_state(pb::PAUSED, why);
}

void Job::resume() {
  assert(state() == pb::PAUSED);
  // A loss that the attempt has survived is not the cause of its end.
  pb::Attempt& open = latest_attempt(edit());
  open.clear_cause();
  open.clear_noticed_unix_ms();
  add_event("job.resumed", Level::kInfo, "resumed, with all its ranks");
  set_state(pb::RUNNING, "");
}

const Job* Job::paused_as() const {
  if (array_ != nullptr && array_->record().has_paused_by()) return array_;
  return record_.has_paused_by() ? this : nullptr;
}

// The nodes must hear of a turn at once, but no client waits for one, so the revision stays as it is.
void Job::set_turn(bool has_turn) {
  context_.journal.mark_job(id());
  edit_lazily().mutable_view()->set_is_out_of_turn(!has_turn);
  if (has_turn) record_.mutable_view()->set_turns(record_.view().turns() + 1);
  record_.set_turn_version(context_.journal.decided_version());
  run_clock_.set_running(ranks_may_run(record_.view()));
  watch_->set_turn_began(kNever);
}

bool Job::add_signal(std::uint64_t request, int number) {
  if (std::ranges::count(record_.signal_requests(), request) > 0) return false;
  auto& requests = *edit().mutable_signal_requests();
  if (requests.size() >= kKeptSignals) requests.erase(requests.begin());
  requests.Add(request);

  auto& signals = *edit().mutable_signals();
  const std::uint32_t serial = signals.empty() ? 1 : signals.rbegin()->serial() + 1;
  if (signals.size() >= kKeptSignals) signals.erase(signals.begin());
  pb::Signal& signal = *signals.Add();
  signal.set_serial(serial);
  signal.set_number(number);
  return true;
}

// Returns how often the run time of a restartable job with a time limit is stored. That bounds the error if no
// node can tell a restarted watcher how long the ranks ran on, as after a power cut.
std::optional<Duration> Job::run_time_interval() const {
  if (!is_restartable() || spec_.time_limit() == 0) return {};
  return std::clamp<Duration>(Duration(spec_.time_limit()) / 20, 250ms, 1min);
}

void Job::store_run_time_if_due() {
  const auto interval = run_time_interval();
  if (!interval) return;
  if (context_.now() < saved_at_ + *interval) return context_.agenda.wake_at(saved_at_ + *interval);
  saved_at_ = context_.now();
  mark_run_time();
}

void Job::take_run_time(int row, const pb::Heartbeat& heartbeat) {
  if (!run_clock_.awaits_report(row)) return;
  // Another watcher may have thawed the ranks in between, and died before it stored anything. The node's report
  // then includes time for which they were frozen, so it is capped.
  const auto interval = run_time_interval();
  run_clock_.take_report(row, heartbeat, attempt_id(),
                         interval && attempt().leased() ? *interval + context_.timeout() : Duration::max());
  mark_run_time();
}

void Job::discount_frozen_time(Duration frozen) {
  if (!ranks_may_run(record_.view()) || !attempt().leased()) return;
  run_clock_.discount(frozen);
  mark_run_time();
}

std::shared_ptr<const std::string> Job::wire_spec() {
  if (auto bytes = wire_spec_.lock()) return bytes;
  // The spec is lent to the message and taken back, which saves copying each of its strings.
  pb::ToNode message;
  message.mutable_launch()->mutable_spec()->Swap(&spec_);
  auto bytes = std::make_shared<const std::string>(message.SerializeAsString());
  message.mutable_launch()->mutable_spec()->Swap(&spec_);
  wire_spec_ = bytes;
  return bytes;
}

ShownJob Job::show() {
  if (!summary_) summary_ = summarize(record_.view());
  return {summary_, run_clock_.elapsed()};
}

void Job::save_to(pb::Batch& batch) {
  run_clock_.save_to(record_, plan_nodes_);
  saved_at_ = context_.now();
  *batch.add_jobs() = record_;
  if (!spec_is_stored_) (*batch.mutable_specs())[raw(id())] = spec_;
  spec_is_stored_ = true;
}

}  // namespace sc
