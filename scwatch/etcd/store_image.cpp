#include "scwatch/etcd/store_image.hpp"

#include "libcomm/proto/state_names.hpp"

namespace sc {

void StoreImage::apply(pb::Batch batch) {
  cluster_ = batch.cluster();
  for (const pb::NodeRecord& node : batch.nodes()) nodes_[node.name()] = node;
  for (auto& [job, spec] : *batch.mutable_specs()) specs_[job] = std::move(spec);
  for (const pb::JobRecord& job : batch.jobs()) {
    jobs_[job.view().id()] = job;
    if (has_ended(job.view().state())) specs_.erase(job.view().id());
  }
  for (const std::uint64_t job : batch.dropped_jobs()) {
    jobs_.erase(job);
    specs_.erase(job);
  }
  for (const pb::Event& event : batch.events()) events_[event.seq()] = event;
  for (const std::uint64_t seq : batch.dropped_events()) events_.erase(seq);
  events_.erase(events_.begin(), events_.lower_bound(batch.first_kept_event()));
}

pb::Batch StoreImage::whole() const {
  pb::Batch all;
  if (cluster_.ByteSizeLong() > 0) *all.mutable_cluster() = cluster_;
  for (const auto& [name, node] : nodes_) *all.add_nodes() = node;
  for (const auto& [id, job] : jobs_) *all.add_jobs() = job;
  for (const auto& [id, spec] : specs_) (*all.mutable_specs())[id] = spec;
  for (const auto& [seq, event] : events_) *all.add_events() = event;
  return all;
}

}  // namespace sc
