#include "scwatch/core/state/journal.hpp"

#include <cassert>

namespace sc {

Journal::Journal(Agenda& agenda, Effects& effects, const pb::ClusterRecord& stored)
    : agenda_(agenda),
      effects_(effects),
      decided_(stored),
      committed_(stored),
      loaded_version_(stored.version()) {
  // Every start commits once, which shows at once whether the store can be written.
  make_urgent();
}

void Journal::make_urgent() {
  is_urgent_ = true;
  agenda_.note_change();
}

pb::ClusterRecord& Journal::edit() {
  make_urgent();
  return decided_;
}

void Journal::mark_job(JobId job) {
  marks_.jobs.insert(job);
  make_urgent();
}

void Journal::mark_node(const std::string& name) {
  marks_.nodes.insert(name);
  make_urgent();
}

void Journal::mark_job_lazily(JobId job) {
  marks_.jobs.insert(job);
  lazy_deadline_ = std::min(lazy_deadline_, agenda_.now().time + 250ms);
}

void Journal::commit_if_due(const std::function<void(const Marks&, pb::Batch&)>& add_records) {
  if (open_commit_) return;
  if (!is_urgent_ && agenda_.now().time < lazy_deadline_) return agenda_.wake_at(lazy_deadline_);
  is_urgent_ = false;
  lazy_deadline_ = kNever;
  decided_.set_version(decided_.version() + 1);
  pb::Batch& batch = open_commit_.emplace();
  *batch.mutable_cluster() = decided_;
  add_records(marks_, batch);
  marks_ = {};
  effects_.add(watch_effect::Commit{batch});
  batch.clear_specs();
}

pb::Batch Journal::finish_commit() {
  assert(open_commit_);
  pb::Batch batch = std::move(*open_commit_);
  open_commit_.reset();
  committed_ = batch.cluster();
  agenda_.note_change();
  if (!trouble_.empty()) effects_.add(LogLine{Level::kInfo, {}, "the store can be written again"});
  trouble_.clear();
  return batch;
}

void Journal::on_trouble(const std::string& what) {
  if (what == trouble_) return;
  trouble_ = what;
  effects_.add(
      LogLine{Level::kError,
              {},
              what + "; running jobs keep their leases, but nothing starts or stops until it can be written"});
}

}  // namespace sc
