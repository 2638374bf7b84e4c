// What ranks take of a node: each takes a slot, and may take cores and GPUs.
#pragma once

#include <algorithm>
#include <cstdint>

#include "libcomm/job/job_spec.hpp"
#include "libcomm/job/roles.hpp"

namespace sc {

struct Amount {
  std::uint32_t slots = 0;
  std::uint32_t cores = 0;
  std::uint32_t gpus = 0;

  Amount& operator+=(const Amount& more) {
    slots += more.slots;
    cores += more.cores;
    gpus += more.gpus;
    return *this;
  }
  // Nothing goes below 0.
  Amount without(const Amount& taken) const {
    return {slots - std::min(slots, taken.slots), cores - std::min(cores, taken.cores),
            gpus - std::min(gpus, taken.gpus)};
  }
  Amount at_least(const Amount& other) const {
    return {std::max(slots, other.slots), std::max(cores, other.cores), std::max(gpus, other.gpus)};
  }
  Amount at_most(const Amount& other) const {
    return {std::min(slots, other.slots), std::min(cores, other.cores), std::min(gpus, other.gpus)};
  }
  Amount times(std::uint32_t count) const { return {slots * count, cores * count, gpus * count}; }
  bool holds(const Amount& needed) const { return needed.without(*this) == Amount(); }

  auto operator<=>(const Amount&) const = default;
};

// `options` are those of a role, or of a job without roles.
inline Amount amount_for(const pb::JobSpec& options, std::uint32_t ranks) {
  return {ranks, ranks * cores_per_rank(options), ranks * options.gpus_per_rank()};
}

// Returns what a job needs in all, at its smallest size.
inline Amount whole_need(const pb::JobSpec& spec) {
  Amount need;
  for (RoleIndex role = 0; role < role_count(spec); ++role)
    need += amount_for(options_of(spec, role), options_of(spec, role).ranks());
  return need;
}

inline std::uint32_t ranks_that_fit(const pb::JobSpec& options, const Amount& free) {
  const Amount each = amount_for(options, 1);
  return std::min({free.slots, each.cores == 0 ? free.slots : free.cores / each.cores,
                   each.gpus == 0 ? free.slots : free.gpus / each.gpus});
}

// Returns what a job takes of one node, where it has these ranks and seats. Only a job with roles needs seats.
template <typename Seats>
Amount amount_on_node(const pb::JobSpec& spec, std::uint32_t ranks, const Seats& seats) {
  if (!has_roles(spec)) return amount_for(spec, ranks);
  Amount sum;
  for (const pb::Seat& seat : seats) sum += amount_for(options_of(spec, seat.role()), seat.ranks());
  return sum;
}

}  // namespace sc
