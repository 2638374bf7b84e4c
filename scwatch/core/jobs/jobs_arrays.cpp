// The part of Jobs that makes an array's tasks, counts how they end, and then ends the array.
#include "libbase/exit_codes.hpp"
#include "libcomm/proto/arrays.hpp"
#include "libcomm/proto/copy_states.hpp"
#include "scwatch/core/jobs/jobs.hpp"

namespace sc {
namespace {

// Tasks share their array's spec, except that each needs folders of its own.
std::shared_ptr<pb::JobSpec> spec_for_task(const std::shared_ptr<pb::JobSpec>& of_array, JobId task) {
  if (!of_array->has_folders()) return of_array;
  auto spec = std::make_shared<pb::JobSpec>(*of_array);
  spec->mutable_folders()->set_sent_key(of_array->folders().key());
  spec->mutable_folders()->set_key(of_array->folders().key() + 1 + task_index(task));
  return spec;
}

}  // namespace

std::vector<Job*> Jobs::tasks_of(const Job& array) {
  std::vector<Job*> tasks;
  for (auto task = active_.upper_bound(array.id());
       task != active_.end() && whole_job(task->first) == array.id(); ++task)
    tasks.push_back(&task->second);
  return tasks;
}

// Returns how many tasks have results that wait to be fetched, or may yet come to have some.
std::size_t Jobs::count_tasks_that_keep() const {
  std::size_t count = 0;
  const auto add = [&](const pb::JobView& job) {
    if (!job.has_array() || job.copies().folders().kept().empty()) return;
    count += job.copies().tasks_to_fetch() + job.array().active() + tasks_to_begin(job.array());
  };
  for (const Job& job : active()) add(job.record().view());
  for (const pb::JobRecord& job : ended_.all()) add(job.view());
  return count;
}

Job& Jobs::add_task(pb::JobRecord&& record) {
  const JobId id{record.view().id()};
  Job& array = at(whole_job(id));
  Job& task = add(std::move(record), spec_for_task(array.shared_spec_, id));
  task.array_ = &array;
  return task;
}

Job& Jobs::begin_task(Job& array) {
  pb::JobView& view = *array.edit().mutable_view();
  pb::ArrayView& tasks = *view.mutable_array();
  if (view.first_started_unix_ms() == 0) {
    view.set_first_started_unix_ms(context_.unix_ms());
    array.add_event("job.started", Level::kInfo, "started, with " + count_of(task_count(tasks.spec()), "task"));
  }
  std::uint32_t position = tasks.next();
  while (set_has(tasks.cancelled_set(), position)) ++position;
  tasks.set_next(position + 1);
  tasks.set_active(tasks.active() + 1);

  pb::JobRecord record;
  record.mutable_view()->set_id(raw(task_id(array.id(), index_at(tasks.spec(), position))));
  Job& task = add_task(std::move(record));
  *task.edit().mutable_view() = first_view(task.id(), task.spec(), view.submitted_unix_ms());
  return task;
}

void Jobs::count_ended_task(Job& array, const pb::JobView& task) {
  pb::ArrayView& tasks = *array.edit().mutable_view()->mutable_array();
  const std::uint32_t index = task_index(JobId{task.id()});
  const std::uint32_t position = position_of(tasks.spec(), index).value();
  tasks.set_active(tasks.active() - 1);
  if (task.state() == pb::DONE) {
    tasks.set_done(tasks.done() + 1);
  } else if (task.state() == pb::CANCELLED) {
    tasks.set_cancelled(tasks.cancelled() + 1);
    add_to_set(*tasks.mutable_cancelled_set(), position);
  } else {
    if (tasks.failed() == 0 || index < tasks.first_failed()) {
      tasks.set_first_failed(index);
      tasks.set_first_exit_code(task.exit_code());
    }
    tasks.set_failed(tasks.failed() + 1);
    add_to_set(*tasks.mutable_failed_set(), position);
  }
  if (awaits_fetch(task.copies())) array.edit_copies().set_tasks_to_fetch(array.copies().tasks_to_fetch() + 1);
  array.run_clock_.add(Duration(task.run_time()));
  end_array_if_over(array);
}

void Jobs::skip_task(Job& array, std::uint32_t position) {
  pb::ArrayView& tasks = *array.edit().mutable_view()->mutable_array();
  tasks.set_cancelled(tasks.cancelled() + 1);
  add_to_set(*tasks.mutable_cancelled_set(), position);
  end_array_if_over(array);
}

// Cancels the tasks that have not begun. The first cause stands.
void Jobs::close_array(Job& array, pb::Stop why) {
  if (array.record().has_stop()) return;
  *array.edit().mutable_stop() = std::move(why);
  pb::ArrayView& tasks = *array.edit().mutable_view()->mutable_array();
  tasks.set_cancelled(tasks.cancelled() + tasks_to_begin(tasks));
}

void Jobs::end_array_if_over(Job& array) {
  const pb::ArrayView& tasks = array.record().view().array();
  if (tasks.active() > 0 || tasks_to_begin(tasks) > 0) return;
  const std::string summary = describe_tasks(tasks);
  if (array.record().has_stop()) {
    const pb::Stop& stop = array.record().stop();
    return remove(array, stop.why() == pb::Stop::CANCEL ? pb::CANCELLED : pb::FAILED, stop.exit_code(),
                  fmt::format("{}; {}", stop.text(), summary));
  }
  if (tasks.failed() > 0) return remove(array, pb::FAILED, tasks.first_exit_code(), summary);
  if (tasks.cancelled() > 0) return remove(array, pb::CANCELLED, kExitCancelled, summary);
  remove(array, pb::DONE, 0, summary);
}

}  // namespace sc
