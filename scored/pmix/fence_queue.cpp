#include "scored/pmix/fence_queue.hpp"

#include <algorithm>

#include "libbase/text/units.hpp"

namespace sc {
namespace {

// This is the watcher's limit for a whole round. A larger part would not even fit in a frame.
constexpr std::size_t kMaxPartBytes = 15 * kMiB;
constexpr std::size_t kMaxWaitingFences = 64;

}  // namespace

FenceQueue::FenceQueue(const pb::PmixJob& job)
    : first_ranks_(job.first_ranks().begin(), job.first_ranks().end()) {}

void FenceQueue::add(const Ranks& members, std::string_view data, Done done) {
  std::set<std::ptrdiff_t> nodes;
  std::string label;
  for (const std::uint32_t rank : members) {
    nodes.insert(std::ranges::upper_bound(first_ranks_, rank) - first_ranks_.begin());
    label += std::to_string(rank) + ",";
  }
  const std::size_t node_count = members.empty() ? first_ranks_.size() : nodes.size();
  if (node_count == 1) return done(std::string(data));
  if (node_count != first_ranks_.size()) {
    return done(fail("a fence among {} of the job's {} nodes is not offered", node_count, first_ranks_.size()));
  }
  if (label.size() + data.size() > kMaxPartBytes) {
    return done(fail("the ranks published more than {} for one fence", format_size(kMaxPartBytes)));
  }
  if (fences_.size() == kMaxWaitingFences) return done(fail("more than {} fences are open", kMaxWaitingFences));
  fences_.push_back({label + ";", std::string(data), std::move(done)});
}

std::optional<std::string> FenceQueue::take_part() {
  if (fences_.empty() || gathering_) return {};
  gathering_ = true;
  return fences_.front().label + fences_.front().data;
}

void FenceQueue::on_gathered(const pb::ToPmix::Gathered& everyone) {
  if (!gathering_) return;
  gathering_ = false;
  const Fence fence = std::move(fences_.front());
  fences_.pop_front();
  std::string data;
  for (const std::string_view part : everyone.parts()) {
    if (!part.starts_with(fence.label)) return fence.done(fail("the nodes entered different fences at once"));
    data += part.substr(fence.label.size());
  }
  fence.done(std::move(data));
}

}  // namespace sc
