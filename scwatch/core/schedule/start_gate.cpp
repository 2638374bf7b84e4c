#include "scwatch/core/schedule/start_gate.hpp"

#include <algorithm>

#include "libbase/text/hostlist.hpp"
#include "scwatch/core/links/job_network.hpp"
#include "scwatch/core/schedule/growth.hpp"

namespace sc {
namespace {

// A job that names no GPUs may use none, so it waits only as a restart, when the leftovers may be its own.
bool needs_gpu_with_leftovers(const Job& job, const pb::PlanRow& row, const Node& node) {
  return std::ranges::any_of(node.vitals().gpus(), [&](const pb::GpuReading& gpu) {
    const auto needs_it = [&](const pb::Seat& seat) {
      if (!options_of(job.spec(), seat.role()).has_gpus_per_rank()) return job.has_run();
      return std::ranges::count(seat.gpus(), gpu.id()) > 0;
    };
    return gpu.has_leftovers() &&
           (row.seats().empty() ? needs_it({}) : std::ranges::any_of(row.seats(), needs_it));
  });
}

}  // namespace

void StartGate::forget_ended_jobs() {
  std::erase_if(waits_, [this](const auto& entry) { return jobs_.find(entry.first) == nullptr; });
}

Result<Job*> StartGate::start_if_ready(Job& job, const Layout& layout, bool joins_others) {
  const TimePoint now = context_.now();
  if (now < job.not_before()) {
    context_.agenda.wake_at(job.not_before());
    return fail("it keeps failing, so restarts are spaced out");
  }
  std::vector<Node*> members;
  for (const Place& place : layout) members.push_back(&nodes_.at(place.node));
  const std::string boot_wait = await_late_nodes(context_, capacity_, job, members);
  if (!boot_wait.empty()) return fail("{}", boot_wait);
  StartWait& wait = waits_.try_emplace(job.id(), StartWait{LinkGate(context_, ports_)}).first->second;
  pb::Attempt planned = capacity_.plan(job.spec(), layout);
  const std::string memory_wait = await_memory(job, planned, wait);
  if (!memory_wait.empty()) return fail("{}", memory_wait);

  const auto& links = context_.config.links;
  const Words awaited = job.spec().skip_link_check() ? Words() : wait.gate.poll(members, links.deadline);
  wait.links_since = std::min(wait.links_since, now);
  if (!awaited.empty()) {
    return fail("{} must be up and quiet for {}", printable(join(awaited, ", "), 500),
                format_duration(links.stable_for));
  }
  planned.set_leased(capacity_.needs_lease(job.spec(), {members.begin(), members.end()}));
  planned.set_link_wait((now - wait.links_since).count());
  planned.set_joins_others(joins_others);
  waits_.erase(job.id());
  Job& started = jobs_.start(job, std::move(planned));
  started.set_network(plan_job_network(ports_, started.plan_nodes()).plan);
  return &started;
}

// Lets a job wait for the memory of an earlier attempt to be freed. Returns the reason for the wait, or an
// empty string. Past the deadline the job starts anyway, and a node that is still short of memory refuses it.
std::string StartGate::await_memory(const Job& job, const pb::Attempt& planned, StartWait& wait) {
  const std::uint64_t least = job.has_run() ? min_free_memory_of(context_.config, job.spec()) : 0;
  Words unread;
  Words short_of_memory;
  Words with_leftovers;
  for (const pb::PlanRow& row : planned.plan()) {
    const Node& node = nodes_.at(row.node());
    if (node.has_unread_gpus()) unread.push_back(node.name());
    if (node.is_short_of_memory(least)) short_of_memory.push_back(node.name());
    if (needs_gpu_with_leftovers(job, row, node)) with_leftovers.push_back(node.name());
  }
  // This takes a moment, or else the node reports that its driver hangs.
  if (!unread.empty()) return fmt::format("the GPUs on {} are being checked", fold_hostlist(unread));
  if (short_of_memory.empty() && with_leftovers.empty()) return {};

  const WatchConfig& watch = context_.config.watch;
  wait.memory_until = std::min(wait.memory_until, context_.now() + watch.memory_deadline);
  if (context_.now() >= wait.memory_until) return {};
  // New vitals ask for no pass, so this must look again by itself.
  context_.agenda.wake_at(std::min(wait.memory_until, context_.now() + watch.heartbeat));
  const std::string need =
      short_of_memory.empty()
          ? fmt::format("the GPU memory of ended ranks on {} to be freed", fold_hostlist(with_leftovers))
          : fmt::format("{} of free memory on {}", format_size(least), fold_hostlist(short_of_memory));
  return fmt::format("it needs {}, and waits up to {} for that", need, format_duration(watch.memory_deadline));
}

}  // namespace sc
