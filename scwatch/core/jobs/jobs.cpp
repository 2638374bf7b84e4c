#include "scwatch/core/jobs/jobs.hpp"

#include <algorithm>

#include "libbase/exit_codes.hpp"
#include "libcomm/proto/arrays.hpp"
#include "libcomm/proto/copy_states.hpp"
#include "libcomm/proto/state_names.hpp"
#include "scwatch/core/jobs/history.hpp"
#include "scwatch/core/state/upgrade.hpp"

namespace sc {
namespace {

constexpr std::size_t kMaxActiveJobs = 16'384;
constexpr std::size_t kMaxQueueBytes = 512 * kMiB;
constexpr std::size_t kMaxUnfetched = 1000;

// Returns roughly how much memory a spec takes. A short string costs far more than its text.
std::size_t memory_for(const pb::JobSpec& spec) {
  constexpr std::size_t kBytesPerString = 64;
  const auto count_strings = [](const pb::JobSpec& one) {
    return one.argv_size() + one.environment_size() + one.node_list_size() + one.container_arguments_size();
  };
  int strings = count_strings(spec);
  for (const pb::JobRole& role : spec.roles()) strings += count_strings(role.options());
  return spec.ByteSizeLong() + (kBytesPerString * static_cast<std::size_t>(strings));
}

}  // namespace

Jobs::Jobs(Context& context, const Nodes& nodes, Leases& leases, const pb::Batch& stored)
    : context_(context), nodes_(nodes), leases_(leases), ended_(context.journal) {
  std::vector<const pb::JobRecord*> ended;
  std::vector<const pb::JobRecord*> tasks;
  for (const auto& record : stored.jobs()) {
    if (has_ended(record.view().state())) {
      ended.push_back(&record);
    } else if (is_task(JobId{record.view().id()})) {
      tasks.push_back(&record);
    } else {
      const pb::JobSpec& spec = stored.specs().at(record.view().id());
      add(upgraded(record, &spec), std::make_shared<pb::JobSpec>(spec));
    }
  }
  for (const pb::JobRecord* task : tasks) add_task(pb::JobRecord(*task));
  // A record of release 0.1.0 has no end event, so those are ordered by their time.
  std::ranges::stable_sort(ended, {}, [](const pb::JobRecord* record) {
    return std::pair(record->end_event(), record->ended_unix_ms());
  });
  for (const pb::JobRecord* record : ended) ended_.add(upgraded(*record, nullptr));
  for (Job& job : active()) await_earlier_jobs(job);
}

Job& Jobs::add(pb::JobRecord&& record, const std::shared_ptr<pb::JobSpec>& spec) {
  const JobId id{record.view().id()};
  if (!is_task(id)) {
    by_request_[record.submit_request()] = id;
    ++job_count_;
    spec_bytes_ += memory_for(*spec);
  }
  Job& job = active_.try_emplace(id, context_, nodes_, leases_, std::move(record), spec).first->second;
  if (job.is_placed()) {
    placed_[id] = &job;
  } else if (job.record().awaited().empty()) {
    queue_.add(job);
  }
  return job;
}

std::vector<Job*> Jobs::placed() const {
  const auto jobs = std::views::values(placed_);
  return {jobs.begin(), jobs.end()};
}

Job* Jobs::find(JobId id) {
  const auto found = active_.find(id);
  return found == active_.end() ? nullptr : &found->second;
}

const pb::JobRecord* Jobs::find_record(JobId id) const {
  const auto found = active_.find(id);
  return found != active_.end() ? &found->second.record() : ended_.find(id);
}

const pb::JobRecord* Jobs::find_submitted_by(std::uint64_t request) const {
  const auto found = by_request_.find(request);
  return found != by_request_.end() ? find_record(found->second) : ended_.find_submitted_by(request);
}

Result<> Jobs::check_room(const pb::JobSpec& spec) const {
  constexpr const char* kAdvice = "wait for some to end, or cancel some";
  if (job_count_ >= kMaxActiveJobs)
    return fail("the queue is full, with {} jobs; {}, and submit a sweep with --array", kMaxActiveJobs,
                kAdvice);
  if (spec_bytes_ + memory_for(spec) > kMaxQueueBytes) {
    return fail("the queue is full: the commands and environments of its {} would take over {}; {}",
                count_of(job_count_ + 1, "job"), format_size(kMaxQueueBytes), kAdvice);
  }
  if (!spec.folders().kept().empty() && ended_.count_unfetched() >= kMaxUnfetched) {
    return fail("the kept folders of {} ended jobs wait to be fetched; use `score fetch JOB`, or add --discard",
                kMaxUnfetched);
  }
  if (!spec.folders().kept().empty() && spec.has_array() &&
      count_tasks_that_keep() + task_count(spec.array()) > EndedJobs::kKeptTasks) {
    return fail(
        "over {} tasks would have kept folders that wait; use `score fetch JOB` on earlier arrays, or add "
        "--discard",
        EndedJobs::kKeptTasks);
  }
  return {};
}

Result<Job*> Jobs::submit(pb::JobSpec spec, std::uint64_t request) {
  if (const auto room = check_room(spec); !room) return fail(room.error());
  const std::uint64_t id = context_.journal.decided().last_job() + 1;
  context_.journal.edit().set_last_job(id);
  pb::JobRecord record;
  record.set_submit_request(request);
  *record.mutable_view() = first_view(JobId{id}, spec, context_.unix_ms());
  *record.mutable_awaited() = spec.after();

  Job& job = add(std::move(record), std::make_shared<pb::JobSpec>(std::move(spec)));
  job.spec_is_stored_ = false;
  job.set_wait_reason(kBehindOthers);
  await_earlier_jobs(job);
  return &job;
}

Job& Jobs::start(Job& job, pb::Attempt planned) {
  Job& started = job.is_array() ? begin_task(job) : job;
  queue_.remove(started);
  placed_[started.id()] = &started;
  started.start(std::move(planned));
  return started;
}

void Jobs::queue_again(Job& job) {
  job.queue_again();
  placed_.erase(job.id());
  queue_.add(job);
}

void Jobs::cancel(Job& job, const std::string& why, bool without_grace) {
  if (job.is_placed()) return job.cancel_attempt(why, without_grace);
  if (job.is_array()) {
    close_array(job, make_stop(pb::Stop::CANCEL, kExitCancelled, why));
    const std::vector<Job*> tasks = tasks_of(job);
    if (tasks.empty()) end_array_if_over(job);
    for (Job* task : tasks) cancel(*task, why, without_grace);
    return;
  }
  const std::string silent = job.unconfirmed_nodes();
  end(job, pb::CANCELLED, kExitCancelled,
      silent.empty() ? why : fmt::format("{}; the stop is unconfirmed on {}", why, silent));
}

void Jobs::give_up(Job& job, const std::string& why) {
  if (!job.is_array()) return end(job, pb::FAILED, kExitRuntime, why);
  close_array(job, make_stop(pb::Stop::CANNOT_START, kExitRuntime, why));
  end_array_if_over(job);
}

void Jobs::end(Job& job, pb::JobState state, int exit_code, const std::string& reason) {
  const JobId id = job.id();
  remove(job, state, exit_code, reason);
  if (is_task(id)) count_ended_task(at(whole_job(id)), ended_.find(id)->view());
}

void Jobs::remove(Job& job, pb::JobState state, int exit_code, const std::string& reason) {
  const JobId id = job.id();
  if (!is_task(id)) {
    by_request_.erase(job.record().submit_request());
    --job_count_;
    spec_bytes_ -= memory_for(job.spec());
  }
  queue_.remove(job);
  placed_.erase(id);
  for (const std::uint64_t earlier : job.record().awaited()) followers_.erase({JobId{earlier}, id});
  if (has_followers(id)) ended_with_followers_.insert(id);
  ended_.add(job.end(state, exit_code, reason));
  active_.erase(id);
  ended_.forget_oldest([this](JobId old) { return has_followers(old); });
}

void Jobs::note_fetched(JobId id, bool discard) {
  const pb::JobRecord* found = ended_.find(id);
  if (found == nullptr || !found->view().has_copies()) return;
  for (const pb::JobView* task : ended_.tasks_after(id, 0, discard ? SIZE_MAX : 0))
    note_fetched(JobId{task->id()}, true);

  pb::Copies& copies = *ended_.edit(id)->mutable_view()->mutable_copies();
  const bool was_awaited = awaits_fetch(copies);
  copies.set_is_fetched(true);
  if (discard) copies.clear_has_unsaved();
  if (!is_task(id) || !was_awaited || awaits_fetch(copies)) return;
  Job* array = find(whole_job(id));
  pb::Copies& all =
      array != nullptr ? array->edit_copies() : *ended_.edit(whole_job(id))->mutable_view()->mutable_copies();
  all.set_tasks_to_fetch(all.tasks_to_fetch() - 1);
}

void Jobs::save_to(pb::Batch& batch, const std::set<JobId>& marked) {
  for (const JobId id : marked) {
    if (Job* job = find(id)) {
      job->save_to(batch);
    } else if (const pb::JobRecord* ended = ended_.find(id)) {
      *batch.add_jobs() = *ended;
    } else {
      batch.add_dropped_jobs(raw(id));
    }
  }
}

}  // namespace sc
