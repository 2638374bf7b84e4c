// The cluster's recent events, numbered in order. They are stored, and `score events` and scbcast read them.
#pragma once

#include <deque>

#include "scwatch/core/state/journal.hpp"

namespace sc {

class Events {
 public:
  Events(const Agenda& agenda, Effects& effects, Journal& journal, const pb::Batch& stored);

  // Logs the message, and adds it as an event. The caller may set further fields of the event straight away.
  pb::Event& add(std::string type, Level level, const std::string& node, const std::string& message);
  // Does the same with a message that continues "job 12 ".
  void add_for_job(JobId job, std::string type, Level level, const std::string& message);
  // Drops the job's events between its start and its last `kept` restarts, so that a job in a crash loop does
  // not push out all other events.
  void drop_old_attempts(JobId job, int kept);

  // Returns the number of the latest event.
  std::uint64_t last() const { return journal_.decided().last_event(); }
  // Copies the events that follow number `after` into a reply, up to a limit. Job 0 means all jobs and nodes,
  // and an array includes its tasks.
  void copy_to(pb::Reply& reply, std::uint64_t after, std::uint64_t job) const;
  // Puts the events that were added or dropped since the last commit in the batch.
  void save_to(pb::Batch& batch);

 private:
  const Agenda& agenda_;
  Effects& effects_;
  Journal& journal_;
  std::deque<pb::Event> events_;
  std::vector<std::uint64_t> dropped_;
};

}  // namespace sc
