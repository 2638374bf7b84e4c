#include "tests/sim/queue_referee.hpp"

#include <algorithm>
#include <ranges>

#include "libcomm/job/roles.hpp"
#include "libcomm/proto/arrays.hpp"
#include "libcomm/proto/state_names.hpp"

namespace sc::sim {
namespace {

// This covers the longest grace and cleanup, and a few commits on a slow disk.
constexpr Duration kLongestInversion = 6s;

// Returns null unless the job is placed.
const pb::Attempt* open_attempt(const pb::JobRecord& record) {
  const auto& attempts = record.view().attempts();
  return attempts.empty() || attempts.rbegin()->closed_unix_ms() != 0 ? nullptr : &*attempts.rbegin();
}

Words gpus_in(const google::protobuf::RepeatedPtrField<pb::Seat>& seats) {
  return seats.empty() ? Words() : Words(seats[0].gpus().begin(), seats[0].gpus().end());
}

}  // namespace

const pb::JobSpec& QueueReferee::spec_of(const Job& job) const {
  return specs_.at(raw(whole_job(JobId{job.record.view().id()})));
}

bool QueueReferee::waits_for_slots(const pb::JobRecord& record) {
  const pb::JobView& view = record.view();
  if (view.state() != pb::QUEUED || view.waits_for_nodes() || !record.awaited().empty()) return false;
  if (!view.has_array()) return true;
  const pb::ArrayView& tasks = view.array();
  return !record.has_paused_by() && tasks_to_begin(tasks) > 0 &&
         (tasks.spec().limit() == 0 || tasks.active() < tasks.spec().limit());
}

void QueueReferee::on_batch(const pb::Batch& batch) {
  for (const auto& [id, spec] : batch.specs()) specs_[id] = spec;
  std::set<std::uint64_t> waited_before;
  for (const auto& [id, job] : jobs_) {
    // An array that has just lost a task may have had no wish to start one in between.
    if (job.is_waiting && !job.record.view().has_array()) waited_before.insert(id);
  }
  std::vector<const Job*> started;
  for (const pb::JobRecord& record : batch.jobs()) {
    Job& job = jobs_[record.view().id()];
    if (record.view().attempts_size() != job.record.view().attempts_size()) {
      waited_before.erase(record.view().id());
      job.passed_by.clear();
      if (record.view().attempts_size() == 1) started.push_back(&job);
    }
    job.record = record;
    job.is_waiting = waits_for_slots(record);
  }
  check_given_once();
  for (const Job* job : started) check_passing(*job, waited_before);
  for (const pb::JobRecord& record : batch.jobs()) check_ends(record);
}

// The store must give no slot or GPU to two open attempts, unless both share.
void QueueReferee::check_given_once() {
  struct Given {
    std::uint32_t slots = 0;
    bool is_shared = false;
    std::multiset<std::string> gpus;
    std::set<std::string> shared_gpus;
  };
  std::map<std::string, Given> nodes;
  for (const Job& job : jobs_ | std::views::values) {
    const pb::Attempt* attempt = open_attempt(job.record);
    for (const pb::PlanRow& row :
         attempt != nullptr ? attempt->plan() : pb::Attempt::default_instance().plan()) {
      Given& given = nodes[row.node()];
      const Words gpus = gpus_in(row.seats());
      if (job.record.view().share()) {
        given.is_shared = true;
        given.shared_gpus.insert(gpus.begin(), gpus.end());
      } else {
        given.slots += row.ranks();
        given.gpus.insert(gpus.begin(), gpus.end());
      }
    }
  }
  for (const auto& entry : nodes) {
    const Given& given = entry.second;
    world_.require(given.slots + (given.is_shared ? 1 : 0) <= kSlotsPerNode,
                   [&] { return fmt::format("P11: a slot on {} is given twice", entry.first); });
    for (const std::string& gpu : given.gpus) {
      world_.require(given.gpus.count(gpu) == 1 && !given.shared_gpus.contains(gpu),
                     [&] { return fmt::format("P11: GPU {} on {} is given twice", gpu, entry.first); });
    }
  }
}

// Sharing jobs must not run on one slot or GPU at the same moment. One that is stopping is thawed for its
// grace.
void QueueReferee::on_ranks(const pb::Launch& launch, Ranks state) {
  auto& here = running_[launch.node()];
  here.erase(launch.attempt_id());
  if (state != Ranks::kRunning || stopping_.contains({launch.node(), launch.attempt_id()})) return;
  here[launch.attempt_id()] = {launch.job_id(), gpus_in(launch.seats())};
  std::size_t slots = 0;
  std::multiset<std::string> gpus;
  for (const auto& [attempt, ranks] : here) {
    const pb::JobRecord& record = jobs_[ranks.job].record;
    const pb::Attempt* open = open_attempt(record);
    if (open == nullptr || open->id() != attempt || record.view().state() == pb::STOPPING) continue;
    ++slots;
    gpus.insert(ranks.gpus.begin(), ranks.gpus.end());
  }
  const auto is_used_twice = [&](const std::string& gpu) { return gpus.count(gpu) > 1; };
  world_.require(slots <= kSlotsPerNode && std::ranges::none_of(gpus, is_used_twice), [&] {
    return fmt::format("P11: job {} runs on {} while another uses its slot or GPU", JobId{launch.job_id()},
                       launch.node());
  });
}

void QueueReferee::on_stop_signal(const pb::Launch& launch) {
  stopping_.emplace(launch.node(), launch.attempt_id());
  running_[launch.node()].erase(launch.attempt_id());
}

bool QueueReferee::fits_beside(const Job& job, const Counts& counts) const {
  std::map<std::string, std::pair<std::size_t, std::size_t>> used;  // The slots and the GPUs.
  for (const Job& other : jobs_ | std::views::values) {
    const pb::Attempt* attempt = open_attempt(other.record);
    if (attempt == nullptr || !counts(other)) continue;
    for (const pb::PlanRow& row : attempt->plan()) {
      used[row.node()].first += row.ranks();
      used[row.node()].second += gpus_in(row.seats()).size();
    }
  }
  const pb::JobSpec& spec = spec_of(job);
  const auto has_room = [&](const std::string& node) {
    return used[node].first < kSlotsPerNode &&
           (spec.gpus_per_rank() == 0 || used[node].second + spec.gpus_per_rank() <= kSlotsPerNode);
  };
  return std::ranges::count_if(nodes_, has_room) >= spec.nodes();
}

// A job of a lower priority may pass a waiting one only if that will not have to wait for it.
void QueueReferee::check_passing(const Job& started, const std::set<std::uint64_t>& waited_before) {
  const pb::Attempt* attempt = open_attempt(started.record);
  if (nodes_.empty() || attempt == nullptr || spec_of(started).preemptible() ||
      spec_of(started).time_limit() != 0)
    return;
  for (const std::uint64_t id : waited_before) {
    Job& waiter = jobs_.at(id);
    if (!waiter.is_waiting || spec_of(waiter).priority() <= spec_of(started).priority()) continue;
    waiter.passed_by.insert(attempt->id());
    const auto has_passed = [&](const Job& other) {
      return waiter.passed_by.contains(open_attempt(other.record)->id());
    };
    world_.require(fits_beside(waiter, has_passed), [&] {
      return fmt::format("P12: job {} has passed job {}, which must now wait for it",
                         JobId{started.record.view().id()}, JobId{id});
    });
  }
}

void QueueReferee::look_for_inversion(bool is_calm) {
  std::vector<const Job*> first;
  for (const Job& job : jobs_ | std::views::values) {
    // A restart holds its slots through its backoff.
    if (job.record.view().reason().find("spaced out") != std::string::npos) is_calm = false;
    if (!job.is_waiting) continue;
    if (!first.empty() && spec_of(job).priority() > spec_of(*first.front()).priority()) first.clear();
    if (first.empty() || spec_of(job).priority() == spec_of(*first.front()).priority()) first.push_back(&job);
  }
  const auto could_start = [&](const Job* job) {
    return fits_beside(*job, [&](const Job& other) {
      return !spec_of(other).preemptible() || spec_of(other).priority() >= spec_of(*job).priority();
    });
  };
  if (!is_calm || nodes_.empty() || first.empty() || !std::ranges::all_of(first, could_start)) {
    inverted_since_ = kNever;
    return;
  }
  std::uint64_t starts = 0;
  for (const Job& job : jobs_ | std::views::values) {
    if (!job.record.view().attempts().empty() &&
        job.record.view().priority() >= spec_of(*first.front()).priority())
      starts += job.record.view().attempts().rbegin()->number();
  }
  const std::pair now(first.front()->record.view().id(), starts);
  if (std::exchange(inverted_, now) != now || inverted_since_ == kNever) inverted_since_ = world_.now();
  world_.require(world_.now() - inverted_since_ < kLongestInversion, [&] {
    return fmt::format("P12: job {} has long been kept waiting only by jobs that should yield to it",
                       JobId{now.first});
  });
}

void QueueReferee::check_ends(const pb::JobRecord& record) {
  const pb::JobView& view = record.view();
  for (const std::uint64_t earlier : view.after()) {
    world_.require(view.first_started_unix_ms() == 0 || jobs_[earlier].record.view().state() == pb::DONE, [&] {
      return fmt::format("job {} has started, although job {} is not done", view.id(), earlier);
    });
  }
  if (!view.has_array()) return;
  std::map<pb::JobState, std::uint32_t> tasks;
  std::uint32_t active = 0;
  for (const auto& [id, job] : jobs_) {
    if (id == view.id() || whole_job(JobId{id}) != JobId{view.id()}) continue;
    ++tasks[job.record.view().state()];
    if (!has_ended(job.record.view().state())) ++active;
  }
  const pb::ArrayView& array = view.array();
  const bool adds_up =
      tasks[pb::DONE] == array.done() && tasks[pb::FAILED] == array.failed() && active == array.active();
  const bool is_complete = view.state() != pb::DONE || array.done() == task_count(array.spec());
  world_.require(adds_up && is_complete && (active == 0 || !has_ended(view.state())),
                 [&] { return fmt::format("P6: job {} has miscounted its tasks", view.id()); });
  world_.require(array.spec().limit() == 0 || active <= array.spec().limit(),
                 [&] { return fmt::format("job {} has more tasks under way than its limit", view.id()); });
}

}  // namespace sc::sim
