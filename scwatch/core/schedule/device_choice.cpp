#include "scwatch/core/schedule/device_choice.hpp"

#include <algorithm>
#include <cassert>
#include <map>
#include <ranges>

#include "libcomm/job/job_spec.hpp"

namespace sc {
namespace {

using Cores = std::vector<const pb::Core*>;
using Domains = std::set<std::uint32_t>;

struct RankDevices {
  Domains near_gpus;
  Cores cores;
};

Domains domains_of(const Cores& cores) {
  Domains domains;
  for (const pb::Core* core : cores) domains.insert(core->domain());
  return domains;
}

Domains take_gpus(const pb::Hardware& hardware, std::uint32_t count, HeldDevices& held, pb::Seat& seat) {
  Domains near;
  for (const pb::Gpu& gpu : hardware.gpus()) {
    if (count == 0 || held.gpus.contains(gpu.id())) continue;
    --count;
    held.gpus.insert(gpu.id());
    seat.add_gpus(gpu.id());
    near.insert(gpu.domains().begin(), gpu.domains().end());
  }
  assert(count == 0);
  return near;
}

Cores take_cores(const pb::Hardware& hardware, std::uint32_t count, const Domains& near_gpus,
                 HeldDevices& held) {
  Cores free;
  std::map<std::uint32_t, std::uint32_t> free_in_domain;
  for (const pb::Core& core : hardware.cores()) {
    if (held.cores.contains(core.cpus(0))) continue;
    free.push_back(&core);
    ++free_in_domain[core.domain()];
  }
  assert(free.size() >= count);
  std::ranges::stable_sort(free, {}, [&](const pb::Core* core) {
    const bool is_near_adapter = std::ranges::count(hardware.adapter_domains(), core->domain()) > 0;
    return std::tuple(!near_gpus.contains(core->domain()), free_in_domain[core->domain()] < count,
                      !is_near_adapter, core->domain(), -std::int64_t{core->speed()});
  });
  free.resize(count);
  for (const pb::Core* core : free) held.cores.insert(core->cpus(0));
  return free;
}

// Deals fast and slow cores out evenly among the ranks of a domain. Ranks wait for each other, so one that had
// only slow cores would set the pace of all.
void even_out_speeds(std::vector<RankDevices>& ranks) {
  std::map<Domains, std::vector<RankDevices*>> groups;
  for (RankDevices& rank : ranks) groups[domains_of(rank.cores)].push_back(&rank);
  for (const auto& group : groups | std::views::values) {
    Cores pool;
    for (const RankDevices* rank : group) pool.insert(pool.end(), rank->cores.begin(), rank->cores.end());
    if (std::ranges::count(pool, pool.front()->speed(), &pb::Core::speed) == std::ssize(pool)) continue;
    std::ranges::stable_sort(pool, std::greater(), &pb::Core::speed);
    for (std::size_t next = 0; next < pool.size(); ++next)
      group[next % group.size()]->cores[next / group.size()] = pool[next];
  }
}

void add_mask(const Cores& cores, const Domains& domains, pb::Seat& seat) {
  auto& cpus = *seat.add_masks()->mutable_cpus();
  for (const pb::Core* core : cores) {
    if (domains.contains(core->domain())) cpus.Add(core->cpus().begin(), core->cpus().end());
  }
  std::ranges::sort(cpus);
}

// Binds ranks that hold no cores to whole domains: each to that of its GPUs, or else to one after another. They
// keep off the cores that others hold, if that leaves any.
void bind_to_domains(const pb::Hardware& hardware, const std::vector<RankDevices>& ranks,
                     const HeldDevices& held, pb::Seat& seat) {
  Cores all;
  for (const pb::Core& core : hardware.cores()) all.push_back(&core);
  Cores free = all;
  std::erase_if(free, [&](const pb::Core* core) { return held.cores.contains(core->cpus(0)); });
  const Cores& usable = free.empty() ? all : free;
  const Domains present = domains_of(usable);
  std::vector<std::uint32_t> order(present.begin(), present.end());
  std::ranges::stable_partition(
      order, [&](std::uint32_t domain) { return std::ranges::count(hardware.adapter_domains(), domain) > 0; });

  for (std::size_t rank = 0; rank < ranks.size() && !order.empty(); ++rank) {
    Domains near = ranks[rank].near_gpus;
    std::erase_if(near, [&](std::uint32_t domain) { return !present.contains(domain); });
    add_mask(usable, near.empty() ? Domains{order[rank % order.size()]} : near, seat);
  }
}

// A device that cannot be shared counts as having this many holders.
constexpr std::uint32_t kUnshared = 1U << 16U;

template <typename Id>
std::set<Id> most_held(const std::map<Id, std::uint32_t>& holders, int present, std::uint32_t needed) {
  std::set<Id> avoided;
  for (std::uint32_t allowed = 0;; ++allowed) {
    avoided.clear();
    bool may_relax = false;
    for (const auto& [id, count] : holders) {
      if (count <= allowed) continue;
      avoided.insert(id);
      may_relax = may_relax || count < kUnshared;
    }
    if (!may_relax || std::cmp_less_equal(avoided.size() + needed, present)) return avoided;
  }
}

}  // namespace

bool HeldDevices::overlaps(const pb::Seat& seat) const {
  return std::ranges::any_of(seat.gpus(), [this](const std::string& gpu) { return gpus.contains(gpu); }) ||
         std::ranges::any_of(seat.cores(), [this](std::uint32_t core) { return cores.contains(core); });
}

void DeviceHolders::add(const google::protobuf::RepeatedPtrField<pb::Seat>& seats, bool may_share) {
  for (const pb::Seat& seat : seats) {
    for (const std::string& gpu : seat.gpus()) gpus_[gpu] += may_share ? 1 : kUnshared;
    for (const std::uint32_t core : seat.cores()) cores_[core] += may_share ? 1 : kUnshared;
  }
}

HeldDevices DeviceHolders::to_avoid(const pb::Hardware& hardware, const Amount& needed) const {
  return {most_held(gpus_, hardware.gpus_size(), needed.gpus),
          most_held(cores_, hardware.cores_size(), needed.cores)};
}

void choose_devices(const pb::Hardware& hardware, const pb::JobSpec& options, HeldDevices& held,
                    pb::Seat& seat) {
  std::vector<RankDevices> ranks(seat.ranks());
  for (RankDevices& rank : ranks) rank.near_gpus = take_gpus(hardware, options.gpus_per_rank(), held, seat);

  const bool binds_to_domains = options.bind() == pb::JobSpec::BIND_NUMA;
  if (cores_per_rank(options) == 0) {
    if (binds_to_domains) bind_to_domains(hardware, ranks, held, seat);
    return;
  }

  Cores own;
  for (RankDevices& rank : ranks) {
    rank.cores = take_cores(hardware, cores_per_rank(options), rank.near_gpus, held);
    own.insert(own.end(), rank.cores.begin(), rank.cores.end());
  }
  for (const pb::Core* core : own) seat.add_cores(core->cpus(0));
  if (options.bind() == pb::JobSpec::BIND_NONE) return;
  even_out_speeds(ranks);
  for (const RankDevices& rank : ranks)
    add_mask(binds_to_domains ? own : rank.cores, domains_of(rank.cores), seat);
}

}  // namespace sc
