#include "tests/sim/model/records.hpp"

#include <algorithm>

#include "libcomm/proto/state_names.hpp"

namespace sc::sim {
namespace {

// Replaces the record that has the same key, or adds this one.
template <typename Records, typename Record, typename Key>
void put_record(Records& records, const Record& record, Key key) {
  const auto same = std::ranges::find(records, std::invoke(key, record), key);
  Record* place = same == records.end() ? records.Add() : &*same;
  *place = record;
}

}  // namespace

void apply_commit(pb::Batch& store, const pb::Batch& batch, Observer& observer) {
  *store.mutable_cluster() = batch.cluster();
  store.mutable_specs()->insert(batch.specs().begin(), batch.specs().end());
  for (const auto& node : batch.nodes()) put_record(*store.mutable_nodes(), node, &pb::NodeRecord::name);
  for (const auto& job : batch.jobs()) {
    put_record(*store.mutable_jobs(), job, [](const pb::JobRecord& record) { return record.view().id(); });
    if (has_ended(job.view().state())) store.mutable_specs()->erase(job.view().id());
    observer.on_stored(job);
  }
  observer.on_batch(batch);
  auto& events = *store.mutable_events();
  events.MergeFrom(batch.events());
  if (batch.dropped_events().empty()) return;
  const auto is_dropped = [&](const pb::Event& event) {
    return std::ranges::count(batch.dropped_events(), event.seq()) > 0;
  };
  events.erase(std::ranges::remove_if(events, is_dropped).begin(), events.end());
}

}  // namespace sc::sim
