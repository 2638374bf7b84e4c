#include "scwatch/core/schedule/queue_order.hpp"

#include <algorithm>

namespace sc {
namespace {

constexpr std::uint64_t kMaxPassedOver = 100;

}  // namespace

QueueOrder::QueueOrder(Queue& queue, const Capacity& capacity, const std::vector<Job*>& placed)
    : queue_(queue) {
  queue.drop_empty_lines();
  unopened_ = queue.lines().begin();
  for (const Node& node : capacity.nodes()) total_ += size_of(node);
  for (const Job* job : placed) {
    Amount& held = held_[job->spec().user().name()];
    for (int row = 0; row < job->attempt().plan_size(); ++row) held += amount_in_row(*job, row);
  }
}

// A user's share is the largest of their shares of the slots, the cores and the GPUs.
double QueueOrder::share_of(const Amount& held) const {
  const auto part = [](std::uint32_t some, std::uint32_t all) { return 1.0 * some / std::max(all, 1U); };
  return std::max(
      {part(held.slots, total_.slots), part(held.cores, total_.cores), part(held.gpus, total_.gpus)});
}

bool QueueOrder::goes_before(const Cursor& one, const Cursor& other) const {
  const auto rank = [this](const Cursor& cursor) {
    const Queue::Line& line = *cursor.line;
    const bool is_overdue =
        !cursor.has_waiter && queue_.starts() - std::max(line.opened_at, line.served_at) >= kMaxPassedOver;
    // At equal shares, the user who was served longer ago goes first. Otherwise an array would take the first
    // slot again each time that the nodes have drained for a large job.
    return std::tuple(cursor.head->is_new, !is_overdue, is_overdue ? 0.0 : share_of(*cursor.held),
                      line.served_at, whole_job(cursor.head->id));
  };
  return rank(one) < rank(other);
}

void QueueOrder::open_next_priority() {
  cursors_.clear();
  const std::int32_t priority = unopened_->first.priority;
  for (; unopened_ != queue_.lines().end() && unopened_->first.priority == priority; ++unopened_) {
    Queue::Line& line = unopened_->second;
    if (!line.entries.empty())
      cursors_.push_back({&line, &held_[unopened_->first.user], *line.entries.begin()});
  }
}

QueueOrder::Cursor* QueueOrder::best_cursor() {
  Cursor* best = nullptr;
  for (Cursor& cursor : cursors_) {
    if (cursor.head && (best == nullptr || goes_before(cursor, *best))) best = &cursor;
  }
  return best;
}

std::optional<JobId> QueueOrder::next(const IsSettled& is_settled) {
  while (true) {
    last_ = best_cursor();
    if (last_ == nullptr && unopened_ == queue_.lines().end()) return {};
    if (last_ == nullptr) {
      open_next_priority();
      continue;
    }
    const auto& entries = last_->line->entries;
    const Queue::Entry wanted = last_->head.value();
    auto entry = entries.lower_bound(wanted);
    // This may skip thousands of jobs, so it asks only once about a run of equal ones.
    for (std::optional<Demand> settled; entry != entries.end() && entry->is_new; ++entry) {
      if (entry->demand != settled && !is_settled(entry->demand)) break;
      settled = entry->demand;
    }
    const bool is_found = entry != entries.end() && entry->id == wanted.id;
    if (is_found) last_entry_ = *entry++;
    last_->head = entry == entries.end() ? std::nullopt : std::optional(*entry);
    if (is_found) return wanted.id;
  }
}

void QueueOrder::note_start(const Job& job) {
  *last_->held += whole_need(job.spec());
  queue_.count_start(*last_->line, !last_->has_waiter);
}

void QueueOrder::note_wait(const Job& job) {
  *last_->held += whole_need(job.spec());
  last_->has_waiter = true;
}

bool QueueOrder::put_back_if_outranked() {
  const std::optional<Queue::Entry> following = std::exchange(last_->head, last_entry_);
  if (best_cursor() != last_) return true;
  last_->head = following;
  return false;
}

}  // namespace sc
