#include "scwatch/core/jobs/queue.hpp"

namespace sc {
namespace {

Queue::LineName line_of(const Job& job) { return {job.spec().priority(), job.spec().user().name()}; }
Queue::Entry entry_of(const Job& job) { return {!job.has_run(), job.id(), job.demand()}; }

}  // namespace

void Queue::add(const Job& job) {
  lines_.try_emplace(line_of(job), Line{.opened_at = starts_}).first->second.entries.insert(entry_of(job));
  if (job.has_run()) {
    restarts_.insert(job.id());
  } else {
    ++new_jobs_[job.demand()];
  }
}

void Queue::remove(const Job& job) {
  const auto line = lines_.find(line_of(job));
  if (line == lines_.end() || line->second.entries.erase(entry_of(job)) == 0) return;
  if (job.has_run()) {
    restarts_.erase(job.id());
  } else if (--new_jobs_.at(job.demand()) == 0) {
    new_jobs_.erase(job.demand());
  }
}

void Queue::drop_empty_lines() {
  std::erase_if(lines_, [](const auto& line) { return line.second.entries.empty(); });
}

void Queue::count_start(Line& line, bool was_first) {
  ++starts_;
  if (was_first) line.served_at = starts_;
}

}  // namespace sc
