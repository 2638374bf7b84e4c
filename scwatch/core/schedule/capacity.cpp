#include "scwatch/core/schedule/capacity.hpp"

#include <algorithm>
#include <limits>

#include "libbase/text/hostlist.hpp"
#include "scwatch/core/jobs/trouble_spots.hpp"
#include "scwatch/core/links/link_gate.hpp"
#include "scwatch/core/nodes/availability.hpp"
#include "scwatch/core/schedule/device_choice.hpp"
#include "scwatch/core/schedule/role_placement.hpp"

namespace sc {
namespace {

constexpr std::uint32_t kAllSlots = std::numeric_limits<std::uint32_t>::max() / 2;

// A node that has never been seen may have any number of each.
Amount all_slots(const Node& node) {
  Amount all = node.has_known_hardware() ? size_of(node) : Amount{0, kAllSlots, kAllSlots};
  all.slots = node.slots() == 0 ? kAllSlots : node.slots();
  return all;
}

// Returns words such as "4 slots and 2 GPUs". It names only the kinds that `need` has.
std::string describe_amount(const Amount& amount, const Amount& need, std::string_view slot) {
  Words parts{count_of(amount.slots, slot)};
  if (need.cores > 0) parts.push_back(count_of(amount.cores, "core"));
  if (need.gpus > 0) parts.push_back(count_of(amount.gpus, "GPU"));
  return parts.size() == 3 ? fmt::format("{}, {} and {}", parts[0], parts[1], parts[2]) : join(parts, " and ");
}

// Returns whether the job leaves the choice of at least one of its nodes to the scheduler.
bool may_use_any_node(const pb::JobSpec& spec) {
  const auto is_unpinned = [](const pb::JobRole& role) {
    return role.options().node_list().empty() && !role.has_beside();
  };
  return spec.node_list().empty() && (!has_roles(spec) || std::ranges::any_of(spec.roles(), is_unpinned));
}

bool is_named_by_a_role(const pb::JobSpec& spec, const Node& node) {
  return std::ranges::any_of(spec.roles(), [&](const pb::JobRole& role) {
    return std::ranges::count(role.options().node_list(), node.name()) > 0;
  });
}

std::optional<Layout> place_job(const pb::JobSpec& spec, std::vector<RoleOffer> offers, std::size_t spares,
                                const Layout& previous) {
  if (has_roles(spec)) return place_roles(spec, std::move(offers), spares, previous);
  std::vector<Offer> in_ranks;
  in_ranks.reserve(offers.size());
  for (const RoleOffer& offer : offers)
    in_ranks.push_back({offer.node, ranks_that_fit(spec, offer.free), offer.spare});
  return place(shape_of(spec), std::move(in_ranks), spares, previous);
}

}  // namespace

Amount size_of(const Node& node) {
  const pb::Hardware& hardware = node.record().devices().hardware();
  return {node.slots(), static_cast<std::uint32_t>(hardware.cores_size()),
          static_cast<std::uint32_t>(hardware.gpus_size())};
}

Amount amount_in_row(const Job& job, int row) {
  return amount_on_node(job.spec(), job.attempt().plan(row).ranks(), job.attempt().plan(row).seats());
}

bool is_moving(const Job& job) {
  return job.state() == pb::STOPPING && job.record().stop().why() != pb::Stop::PREEMPTED && job.will_restart();
}

std::string describe_need(const pb::JobSpec& spec) {
  std::string ranks = describe_amount(whole_need(spec), whole_need(spec), "slot");
  if (spec.nodes() == 0) return ranks;
  return fmt::format("{}{} on {}", is_elastic(spec) ? "at least " : "", ranks, count_of(spec.nodes(), "node"));
}

std::vector<const Node*> Capacity::home_nodes(const pb::JobSpec& spec) const {
  std::vector<const Node*> home;
  for (const auto& name : spec.node_list()) {
    if (const Node* node = nodes_.find_configured(name)) home.push_back(node);
  }
  if (!spec.node_list().empty() && !has_roles(spec)) return home;
  const bool takes_any_node = may_use_any_node(spec);
  for (const Node& node : nodes_) {
    const bool is_usual = takes_any_node && !node.config().spare;
    if (node.is_configured() &&
        (is_usual || (is_named_by_a_role(spec, node) && std::ranges::count(home, &node) == 0)))
      home.push_back(&node);
  }
  return home;
}

bool Capacity::may_serve(const Node& node, const pb::JobSpec& spec) const {
  if (!node.has_known_hardware() && needs_hardware(spec)) return false;
  return takes_work(node, !spec.skip_link_check() && !can_do_without_bad_ports(ports_.of(node)));
}

std::size_t Capacity::state_of_nodes() const {
  std::size_t state = 0;
  const auto add = [&state](std::size_t value) { state = (state ^ value) * 0x100000001b3U; };
  for (const Node& node : nodes_) {
    const Amount size = size_of(node);
    for (const std::uint32_t count : {size.slots, size.cores, size.gpus}) add(count);
    add(node.has_known_hardware() ? 1 : 2);
    if (takes_work(node, true)) continue;
    add(std::hash<std::string>()(why_no_work(node)));
    for (const bool holds :
         {takes_work(node, false), calls_for_spare(node), can_do_without_bad_ports(ports_.of(node))})
      add(holds ? 1 : 2);
  }
  return state;
}

Capacity::FreeSlots Capacity::free_beside(const Usage& used, const pb::JobSpec& spec) const {
  return [this, &used, &spec](const Node& node) {
    const Amount free = size_of(node).without(used[node.index()]);
    return free.slots > 0 && may_serve(node, spec) ? free : Amount();
  };
}

std::optional<Layout> Capacity::fit(const pb::JobSpec& spec, const pb::JobRecord& record,
                                    const FreeSlots& free_on) const {
  const Words spots = nodes_to_avoid(spec, record, [&](const std::string& name) {
    const Node* node = nodes_.find_configured(name);
    return node != nullptr && free_on(*node).slots > 0;
  });
  for (auto first = spots.begin(); first != spots.end(); ++first) {
    if (auto layout = fit_without({first, spots.end()}, spec, record, free_on)) return layout;
  }
  return fit_without({}, spec, record, free_on);
}

// A spare may take the place of a node that is avoided, as it does of one that has failed.
std::optional<Layout> Capacity::fit_without(const std::set<std::string_view>& avoided, const pb::JobSpec& spec,
                                            const pb::JobRecord& record, const FreeSlots& free_on) const {
  std::vector<RoleOffer> offers;
  std::size_t failed = 0;
  const auto home = home_nodes(spec);
  for (const Node* node : home) {
    offers.push_back({node->name(), free_on(*node), false});
    if (calls_for_spare(*node) || avoided.contains(node->name())) ++failed;
  }
  for (const Node& node : nodes_) {
    if (node.config().spare && std::ranges::count(home, &node) == 0)
      offers.push_back({node.name(), free_on(node), true});
  }
  Layout previous;
  std::size_t displaced = 0;
  if (const auto& attempts = record.view().attempts(); !attempts.empty()) {
    for (const auto& row : attempts.rbegin()->plan()) {
      const Node& node = nodes_.at(row.node());
      previous.push_back({node.name(), row.ranks()});
      if (node.config().spare || !may_serve(node, spec) || avoided.contains(node.name())) ++displaced;
    }
  }
  std::erase_if(offers, [&](const RoleOffer& offer) { return avoided.contains(offer.node); });
  return place_job(spec, std::move(offers), std::max(failed, displaced), previous);
}

std::optional<Layout> Capacity::fit(const Job& job, const Usage& used) const {
  return fit(job.spec(), job.record(), free_beside(used, job.spec()));
}

// Returns the next layout of a placed job, and adds to `used` what that needs beyond its present slots.
std::optional<Layout> Capacity::fit_after_move(const Job& job, const pb::JobRecord& record, Usage& used) const {
  Usage others = used;
  for (int row = 0; row < job.attempt().plan_size(); ++row) {
    Amount& taken = others[job.node_in(row).index()];
    taken = taken.without(amount_in_row(job, row));
  }
  auto layout = fit(job.spec(), record, free_beside(others, job.spec()));
  if (!layout) return layout;
  take_slots(job.spec(), *layout, others);
  for (std::size_t index = 0; index < used.size(); ++index) used[index] = used[index].at_least(others[index]);
  return layout;
}

Usage Capacity::slots_in_use() const {
  Usage used(nodes_.size());
  for (const Job* job : jobs_.placed()) {
    for (int row = 0; row < job->attempt().plan_size(); ++row)
      used[job->node_in(row).index()] += amount_in_row(*job, row);
  }
  return used;
}

GpuHolders Capacity::gpu_holders() const {
  GpuHolders holders;
  for (const Job* job : jobs_.placed()) {
    for (const pb::PlanRow& row : job->attempt().plan()) {
      for (const pb::Seat& seat : row.seats()) {
        for (const std::string& gpu : seat.gpus()) {
          if (!job->is_out_of_turn() || !holders.contains({row.node(), gpu}))
            holders[{row.node(), gpu}] = job->id();
        }
      }
    }
  }
  return holders;
}

Usage Capacity::with_moves(Usage used, const Job* except) const {
  for (const Job* job : jobs_.placed()) {
    if (job != except && is_moving(*job)) fit_after_move(*job, job->record(), used);
  }
  return used;
}

void Capacity::take_slots(const pb::JobSpec& spec, const Layout& layout, Usage& used) const {
  for (const Place& place : layout)
    used[nodes_.at(place.node).index()] += amount_on_node(spec, place.ranks, place.seats);
}

std::optional<Layout> Capacity::layout_after_move(const Job& job, const pb::JobRecord& record) const {
  Usage used = with_moves(slots_in_use(), &job);
  // Restarts that are already in the queue go first.
  for (const JobId id : jobs_.queue().restarts()) {
    const Job& other = jobs_.at(id);
    if (other.has_claim()) take_slots(other.spec(), fit(other, used).value_or(Layout()), used);
  }
  return fit_after_move(job, record, used);
}

std::optional<Layout> Capacity::fit_grown(const Job& job, const Usage& used,
                                          const std::function<bool(const Node&)>& has_settled) const {
  const std::set<const Node*> own(job.plan_nodes().begin(), job.plan_nodes().end());
  const FreeSlots free_on = free_beside(used, job.spec());
  return fit(job.spec(), job.record(), [&](const Node& node) {
    if (own.contains(&node)) return may_serve(node, job.spec()) ? amount_in_row(job, 0) : Amount();
    return ranks_that_fit(job.spec(), free_on(node)) > 0 && has_settled(node) ? free_on(node) : Amount();
  });
}

bool Capacity::needs_lease(const pb::JobSpec& spec, const std::vector<const Node*>& members) const {
  if (!may_recover(spec)) return false;
  // The job can do without one node just as well as without another of the same size.
  std::set<Amount> tried;
  return std::ranges::any_of(members, [&](const Node* node) {
    if (is_named_by_a_role(spec, *node) || tried.contains(all_slots(*node))) return false;
    tried.insert(all_slots(*node));
    return fit_without({node->name()}, spec, {}, all_slots).has_value();
  });
}

Result<> Capacity::check_ever_fits(const pb::JobSpec& spec, const pb::JobRecord& record) const {
  if (fit(spec, record, all_slots)) return {};
  Words names;
  Amount all;
  for (const Node* node : home_nodes(spec)) {
    names.push_back(node->name());
    all += size_of(*node);
  }
  const bool has_spares = std::ranges::any_of(nodes_, [](const Node& node) { return node.config().spare; });
  return fail("the job can never fit: it needs {}, and the {} that it may use ({}) {} {} in all{}{}",
              describe_need(spec), count_of(names.size(), "node"), fold_hostlist(names),
              names.size() == 1 ? "has" : "have", describe_amount(all, whole_need(spec), "known slot"),
              has_spares ? "; a spare only replaces a failed node" : "",
              spec.roles_size() > 1 ? "; each role has nodes of its own, unless it says `beside` or `on`" : "");
}

Capacity::Preview Capacity::preview(const pb::JobSpec& spec) const {
  if (auto layout = fit(spec, {}, free_beside(with_moves(slots_in_use()), spec)))
    return {std::move(*layout), {}};
  if (auto layout = fit(spec, {}, free_beside(Usage(nodes_.size()), spec)))
    return {std::move(*layout), spec.share() ? "other jobs hold its slots, unless they all have --share"
                                             : "other jobs hold its slots"};
  return {fit(spec, {}, all_slots).value(), describe_missing_nodes(spec)};
}

pb::Attempt Capacity::plan(const pb::JobSpec& spec, const Layout& layout, bool as_if_idle) const {
  pb::Attempt attempt = plan_attempt(layout, nodes_);
  if (!needs_hardware(spec)) return attempt;

  std::map<std::string_view, DeviceHolders> holders;
  for (const Place& place : layout) holders[place.node];
  for (const Job* job : as_if_idle ? std::vector<Job*>() : jobs_.placed()) {
    for (const pb::PlanRow& row : job->attempt().plan()) {
      if (const auto here = holders.find(row.node()); here != holders.end())
        here->second.add(row.seats(), spec.share() && job->spec().share());
    }
  }
  for (pb::PlanRow& row : *attempt.mutable_plan()) {
    if (!has_roles(spec)) {
      row.add_seats()->set_first_rank(row.first_rank());
      row.mutable_seats(0)->set_ranks(row.ranks());
    }
    // Only a preview may have a node that has never been seen.
    const Node& node = nodes_.at(row.node());
    if (!node.has_known_hardware()) continue;
    const pb::Hardware& hardware = node.record().devices().hardware();
    HeldDevices held = holders[node.name()].to_avoid(hardware, amount_on_node(spec, row.ranks(), row.seats()));
    for (pb::Seat& seat : *row.mutable_seats())
      choose_devices(hardware, options_of(spec, seat.role()), held, seat);
  }
  return attempt;
}

std::string Capacity::describe_missing_nodes(const pb::JobSpec& spec) const {
  std::map<std::string, Words> by_trouble;
  for (const Node* node : home_nodes(spec)) {
    if (!takes_work(*node, !spec.skip_link_check())) {
      by_trouble[why_no_work(*node)].push_back(node->name());
    } else if (!node->has_known_hardware() && needs_hardware(spec)) {
      by_trouble["yet to report any cores or GPUs"].push_back(node->name());
    }
  }
  Words parts;
  for (const auto& [trouble, names] : by_trouble)
    parts.push_back(fmt::format("{} {} {}", fold_hostlist(names), names.size() == 1 ? "is" : "are", trouble));
  return printable(fmt::format("it needs {}, but {}", describe_need(spec), join(parts, ", and ")), 500);
}

}  // namespace sc
