#include "scwatch/core/schedule/capacity.hpp"

#include <algorithm>
#include <limits>

#include "libbase/text/hostlist.hpp"
#include "scwatch/core/jobs/trouble_spots.hpp"
#include "scwatch/core/links/link_gate.hpp"
#include "scwatch/core/nodes/availability.hpp"

namespace sc {
namespace {

constexpr std::uint32_t kAllSlots = std::numeric_limits<std::uint32_t>::max() / 2;

// A node that has never been seen may have any number of CPUs.
std::uint32_t all_slots(const Node& node) { return node.slots() == 0 ? kAllSlots : node.slots(); }

}  // namespace

std::string describe_need(const pb::JobSpec& spec) {
  const std::string ranks = count_of(spec.ranks(), "slot");
  if (spec.nodes() == 0) return ranks;
  return fmt::format("{}{} on {}", is_elastic(spec) ? "at least " : "", ranks, count_of(spec.nodes(), "node"));
}

std::vector<const Node*> Capacity::home_nodes(const pb::JobSpec& spec) const {
  std::vector<const Node*> home;
  for (const auto& name : spec.node_list()) {
    if (const Node* node = nodes_.find_configured(name)) home.push_back(node);
  }
  if (!spec.node_list().empty()) return home;
  for (const Node& node : nodes_) {
    if (node.is_configured() && !node.config().spare) home.push_back(&node);
  }
  return home;
}

bool Capacity::may_serve(const Node& node, const pb::JobSpec& spec) const {
  return takes_work(node, !spec.skip_link_check() && !can_do_without_bad_ports(ports_.of(node)));
}

Capacity::FreeSlots Capacity::free_beside(const SlotCounts& used, const pb::JobSpec& spec) const {
  return [this, &used, &spec](const Node& node) {
    const std::uint32_t taken = used[node.index()];
    return taken < node.slots() && may_serve(node, spec) ? node.slots() - taken : 0;
  };
}

std::optional<Layout> Capacity::fit(const pb::JobSpec& spec, const pb::JobRecord& record,
                                    const FreeSlots& free_on) const {
  const Words spots = nodes_to_avoid(spec, record, [&](const std::string& name) {
    const Node* node = nodes_.find_configured(name);
    return node != nullptr && free_on(*node) > 0;
  });
  for (auto first = spots.begin(); first != spots.end(); ++first) {
    if (auto layout = fit_without({first, spots.end()}, spec, record, free_on)) return layout;
  }
  return fit_without({}, spec, record, free_on);
}

// A spare may take the place of a node that is avoided, as it does of one that has failed.
std::optional<Layout> Capacity::fit_without(const std::set<std::string_view>& avoided, const pb::JobSpec& spec,
                                            const pb::JobRecord& record, const FreeSlots& free_on) const {
  std::vector<Offer> offers;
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
  std::erase_if(offers, [&](const Offer& offer) { return avoided.contains(offer.node); });
  const Shape shape{spec.ranks(), spec.nodes(), spec.ranks_per_node(), spec.max_nodes()};
  return place(shape, std::move(offers), std::max(failed, displaced), previous);
}

std::optional<Layout> Capacity::fit(const Job& job, const SlotCounts& used) const {
  return fit(job.spec(), job.record(), free_beside(used, job.spec()));
}

// Returns the next layout of a placed job, and adds to `used` what that needs beyond its present slots.
std::optional<Layout> Capacity::fit_after_move(const Job& job, const pb::JobRecord& record,
                                               SlotCounts& used) const {
  SlotCounts others = used;
  for (int row = 0; row < job.attempt().plan_size(); ++row)
    others[job.node_in(row).index()] -= job.attempt().plan(row).ranks();
  auto layout = fit(job.spec(), record, free_beside(others, job.spec()));
  if (!layout) return layout;
  take_slots(*layout, others);
  for (std::size_t index = 0; index < used.size(); ++index) used[index] = std::max(used[index], others[index]);
  return layout;
}

SlotCounts Capacity::slots_in_use() const {
  SlotCounts used(nodes_.size());
  for (const Job& job : jobs_.active()) {
    if (!job.is_placed()) continue;
    for (int row = 0; row < job.attempt().plan_size(); ++row)
      used[job.node_in(row).index()] += job.attempt().plan(row).ranks();
  }
  return used;
}

SlotCounts Capacity::slots_spoken_for(const Job* except) const {
  SlotCounts used = slots_in_use();
  for (const Job& job : jobs_.active()) {
    if (&job != except && job.state() == pb::STOPPING && job.will_restart())
      fit_after_move(job, job.record(), used);
  }
  return used;
}

void Capacity::take_slots(const Layout& layout, SlotCounts& used) const {
  for (const Place& place : layout) used[nodes_.at(place.node).index()] += place.ranks;
}

void Capacity::hold_all_slots(const pb::JobSpec& spec, SlotCounts& used) const {
  for (const Node* node : home_nodes(spec)) used[node->index()] = kAllSlots;
}

std::optional<Layout> Capacity::layout_after_move(const Job& job, const pb::JobRecord& record) const {
  SlotCounts used = slots_spoken_for(&job);
  // Restarts that are already in the queue go first.
  for (const Job& other : jobs_.active()) {
    if (!other.is_placed() && other.has_run()) take_slots(fit(other, used).value_or(Layout()), used);
  }
  return fit_after_move(job, record, used);
}

std::optional<Layout> Capacity::fit_grown(const Job& job, const SlotCounts& used,
                                          const std::function<bool(const Node&)>& has_settled) const {
  const std::set<const Node*> own(job.plan_nodes().begin(), job.plan_nodes().end());
  const FreeSlots free_on = free_beside(used, job.spec());
  return fit(job.spec(), job.record(), [&](const Node& node) -> std::uint32_t {
    if (own.contains(&node)) return may_serve(node, job.spec()) ? job.attempt().plan(0).ranks() : 0;
    return free_on(node) > 0 && has_settled(node) ? free_on(node) : 0;
  });
}

bool Capacity::needs_lease(const pb::JobSpec& spec, const std::vector<const Node*>& members) const {
  if (!may_restart(spec)) return false;
  const Node* smallest = std::ranges::min(members, {}, [](const Node* node) { return all_slots(*node); });
  return fit_without({smallest->name()}, spec, {}, all_slots).has_value();
}

Result<> Capacity::check_ever_fits(const pb::JobSpec& spec, const pb::JobRecord& record) const {
  if (fit(spec, record, all_slots)) return {};
  Words names;
  std::size_t slots = 0;
  for (const Node* node : home_nodes(spec)) {
    names.push_back(node->name());
    slots += node->slots();
  }
  const bool has_spares = std::ranges::any_of(nodes_, [](const Node& node) { return node.config().spare; });
  return fail("the job can never fit: it needs {}, and the {} that it may use ({}) {} {} in all{}",
              describe_need(spec), count_of(names.size(), "node"), fold_hostlist(names),
              names.size() == 1 ? "has" : "have", count_of(slots, "known slot"),
              has_spares ? "; a spare only replaces a failed node" : "");
}

Capacity::Preview Capacity::preview(const pb::JobSpec& spec) const {
  if (auto layout = fit(spec, {}, free_beside(slots_spoken_for(), spec))) return {std::move(*layout), {}};
  if (auto layout = fit(spec, {}, free_beside(SlotCounts(nodes_.size()), spec)))
    return {std::move(*layout), "other jobs hold its slots"};
  return {fit(spec, {}, all_slots).value(), describe_missing_nodes(spec)};
}

std::string Capacity::describe_missing_nodes(const pb::JobSpec& spec) const {
  std::map<std::string, Words> by_trouble;
  for (const Node* node : home_nodes(spec)) {
    if (!takes_work(*node, !spec.skip_link_check())) by_trouble[why_no_work(*node)].push_back(node->name());
  }
  Words parts;
  for (const auto& [trouble, names] : by_trouble)
    parts.push_back(fmt::format("{} {} {}", fold_hostlist(names), names.size() == 1 ? "is" : "are", trouble));
  return printable(fmt::format("it needs {}, but {}", describe_need(spec), join(parts, ", and ")), 500);
}

}  // namespace sc
