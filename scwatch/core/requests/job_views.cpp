#include "scwatch/core/requests/job_views.hpp"

#include <algorithm>

#include "libbase/exit_codes.hpp"
#include "libcomm/proto/arrays.hpp"

namespace sc {
namespace {

constexpr std::size_t kMaxTasksInReply = 256;
constexpr std::size_t kMaxTaskBytes = kMiB;
// A task that begins takes its array's next revision, which is always above this one.
constexpr std::uint64_t kRevisionBeforeStart = 1;

void add_expected_start(const Context& context, const Job& job, pb::JobView& view) {
  if (view.state() != pb::QUEUED || job.expected_start() == kNever) return;
  const auto wait =
      std::chrono::ceil<std::chrono::seconds>(std::max<Duration>(job.expected_start() - context.now(), 1s));
  view.set_expected_start_unix_ms(context.unix_ms() + ((job.expected_start() - context.now()) / 1ms));
  view.set_reason(fmt::format("{}; it should start within {}", view.reason(), format_duration(wait)));
}

void add_tasks(const Job& array, const std::vector<Job*>& tasks, pb::JobView& view) {
  std::map<std::size_t, std::string_view> nodes;
  std::string wait = view.reason();
  Duration run_time = array.run_clock().elapsed();
  for (const Job* task : tasks) {
    run_time += task->run_clock().elapsed();
    if (task->is_placed()) {
      view.mutable_array()->set_running(view.array().running() + 1);
      for (const Node* node : task->plan_nodes()) nodes.emplace(node->index(), node->name());
    } else if (array.starts_wanted() == 0) {
      wait = fmt::format("job {} waits: {}", task->id(), task->record().view().reason());
      view.set_waits_for_nodes(task->record().view().waits_for_nodes());
    }
  }
  for (const auto& [index, name] : nodes) view.mutable_array()->add_nodes(std::string(name));
  view.set_run_time(run_time.count());

  const std::string summary = describe_tasks(view.array());
  if (array.record().has_stop()) {
    view.set_state(pb::STOPPING);
    view.set_reason(fmt::format("{}; {}", array.record().stop().text(), summary));
  } else if (array.record().has_paused_by()) {
    view.set_state(pb::PAUSED);
    view.set_reason(fmt::format("{} asked; {}", array.record().paused_by(), summary));
  } else if (view.array().running() > 0) {
    view.set_state(pb::RUNNING);
    view.set_reason(summary);
  } else {
    view.set_reason(fmt::format("{}; {}", summary, wait));
  }
}

bool has_more_to_show(const Job& job) {
  return job.is_array() || job.is_out_of_turn() || job.expected_start() != kNever;
}

pb::JobView present_view(const Context& context, Jobs& jobs, const Job& job) {
  pb::JobView view = job.record().view();
  view.set_run_time(job.run_clock().elapsed().count());
  if (job.is_array()) add_tasks(job, jobs.tasks_of(job), view);
  if (job.is_out_of_turn() && view.reason().empty())
    view.set_reason("it shares its slots, and is frozen until its turn");
  add_expected_start(context, job, view);
  return view;
}

pb::JobView view_without_record(const pb::JobView& array, JobId id, std::uint32_t position) {
  pb::JobView view;
  view.set_id(raw(id));
  view.set_name(array.name());
  view.set_user(array.user());
  view.set_submitted_unix_ms(array.submitted_unix_ms());
  *view.mutable_roles() = array.roles();
  view.set_state(state_without_record(array.array(), position));
  if (view.state() == pb::QUEUED) {
    view.set_revision(kRevisionBeforeStart);
    view.set_reason(fmt::format("job {} has yet to get to it", array.id()));
    return view;
  }
  view.set_revision(array.revision());
  if (view.state() == pb::CANCELLED) {
    view.set_exit_code(kExitCancelled);
    view.set_reason("it had not begun, or is no longer remembered");
  } else {
    view.set_exit_code(view.state() == pb::DONE ? 0 : kExitFailure);
    view.set_reason("it is too long ago for more to be remembered");
  }
  return view;
}

}  // namespace

std::optional<pb::JobView> view_of(const Context& context, Jobs& jobs, JobId id) {
  if (const Job* job = jobs.find(id)) return present_view(context, jobs, *job);
  if (const pb::JobRecord* ended = jobs.ended().find(id)) return ended->view();
  const pb::JobRecord* array = is_task(id) ? jobs.find_record(whole_job(id)) : nullptr;
  if (array == nullptr) return {};
  const auto position = position_of(array->view().array().spec(), task_index(id));
  if (!position) return {};
  return view_without_record(array->view(), id, *position);
}

bool is_unchanged(const Jobs& jobs, JobId id, std::uint64_t revision) {
  const pb::JobRecord* record = jobs.find_record(id);
  return record != nullptr && record->view().revision() == revision;
}

void add_changed_tasks(const Context& context, Jobs& jobs, std::uint64_t revision, pb::Reply& reply) {
  const JobId array{reply.job().id()};
  std::vector<const pb::JobView*> changed = jobs.ended().tasks_after(array, revision, kMaxTasksInReply + 1);
  for (const Job* task : jobs.find(array) != nullptr ? jobs.tasks_of(jobs.at(array)) : std::vector<Job*>()) {
    if (task->record().view().revision() > revision) changed.push_back(&task->record().view());
  }
  std::ranges::sort(changed, {}, &pb::JobView::revision);
  reply.set_tasks_through(reply.job().revision());
  std::size_t bytes = 0;
  for (const pb::JobView* task : changed) {
    if (std::cmp_equal(reply.tasks_size(), kMaxTasksInReply) || bytes > kMaxTaskBytes)
      return reply.set_tasks_through(reply.tasks().rbegin()->revision());
    bytes += (*reply.add_tasks() = view_of(context, jobs, JobId{task->id()}).value()).ByteSizeLong();
  }
}

std::vector<ShownJob> show_jobs(const Context& context, Jobs& jobs, bool all_ended) {
  std::vector<ShownJob> shown = jobs.ended().show(all_ended);
  for (Job& job : jobs.active()) {
    if (is_task(job.id())) continue;
    shown.push_back(has_more_to_show(job) ? ShownJob{summarize(present_view(context, jobs, job))} : job.show());
  }
  return shown;
}

}  // namespace sc
