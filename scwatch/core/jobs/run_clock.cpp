#include "scwatch/core/jobs/run_clock.hpp"

#include <algorithm>

namespace sc {

RunClock::RunClock(const Context& context, const pb::JobRecord& record)
    : context_(context),
      running_(ranks_may_run(record.view())),
      before_attempt_(record.run_time_before_attempt()),
      loaded_(record.run_time()) {
  set(loaded_);
  const auto& attempts = record.view().attempts();
  if (attempts.empty() || record.node_clocks_size() != attempts.rbegin()->plan_size()) return;
  for (int row = 0; row < record.node_clocks_size(); ++row) {
    if (record.node_clocks(row) != 0) counted_until_[row] = from_stamp(record.node_clocks(row));
  }
  outage_is_uncounted_ = !counted_until_.empty();
}

void RunClock::set(Duration run_time) {
  stopwatch_ = Stopwatch(run_time);
  stopwatch_.set_running(running_, context_.now());
}

void RunClock::set_running(bool running) {
  running_ = running;
  stopwatch_.set_running(running, context_.now());
}

void RunClock::begin_attempt() {
  before_attempt_ = elapsed();
  counted_until_.clear();
  outage_is_uncounted_ = false;
}

void RunClock::take_report(int row, const pb::Heartbeat& heartbeat, AttemptId attempt, Duration most) {
  const auto halted = heartbeat.ran_until().find(raw(attempt));
  const TimePoint ran_until =
      from_stamp(halted == heartbeat.ran_until().end() ? heartbeat.stamp() : halted->second);
  const bool has_ranks = std::ranges::any_of(heartbeat.attempts(), [&](const pb::AttemptReport& report) {
    return report.attempt_id() == raw(attempt) && report.phase() != pb::AttemptReport::STARTING;
  });
  const Duration ran_on = has_ranks ? std::min(ran_until - counted_until_.at(row), most) : 0s;
  set(std::max(elapsed(), loaded_ + ran_on));
  counted_until_.erase(row);
  outage_is_uncounted_ = false;
}

void RunClock::save_to(pb::JobRecord& record, const std::vector<const Node*>& nodes) const {
  record.set_run_time_before_attempt(before_attempt_.count());
  // Until a node has reported, the stored readings are the best ones for a watcher that follows this one.
  if (outage_is_uncounted_ && record.view().state() != pb::QUEUED) return;
  record.set_run_time(elapsed().count());
  record.clear_node_clocks();
  if (!running_) return;
  for (std::size_t index = 0; const auto& row : record.view().attempts().rbegin()->plan()) {
    const Node& node = *nodes[index];
    ++index;
    const auto reading = node.read_clock();
    record.add_node_clocks(reading && node.boot_id() == row.boot_id() ? to_stamp(*reading) : 0);
  }
}

}  // namespace sc
