#include "scwatch/core/scheduler.hpp"

#include <algorithm>
#include <functional>
#include <limits>
#include <ranges>

#include <fmt/ranges.h>

#include "libbase/exit_codes.hpp"
#include "libbase/text/hostlist.hpp"
#include "libcomm/proto/state_names.hpp"
#include "scwatch/core/fitness.hpp"
#include "scwatch/core/job_stop.hpp"
#include "scwatch/core/launch.hpp"
#include "scwatch/core/link_gate.hpp"
#include "scwatch/core/placement.hpp"
#include "scwatch/core/views.hpp"

namespace sc {
namespace {

// Looking at a job costs a look at every node, and heartbeats wait meanwhile. So one pass goes only so deep.
constexpr std::size_t kLooksPerPass = 8192;
constexpr std::size_t kLeastDepth = 4;
// Each change of a job's reason costs a row in the store and a line in the log, so only so many jobs repeat
// one.
constexpr std::size_t kMaxRepeatedReasons = 100;
constexpr std::uint32_t kAllSlots = std::numeric_limits<std::uint32_t>::max() / 2;

// The nodes that a job may run on in their own right. Spares are extra.
std::vector<const Node*> home_nodes(Cluster& cluster, const Job& job) {
  std::vector<const Node*> nodes;
  for (const auto& name : job.spec.node_list()) {
    if (const Node* node = cluster.find_node(name); node != nullptr && node->configured) nodes.push_back(node);
  }
  if (!job.spec.node_list().empty()) return nodes;
  for (const Node& node : cluster.nodes) {
    if (node.configured && !node.config.spare) nodes.push_back(&node);
  }
  return nodes;
}

bool may_serve(const Node& node, const Job& job) {
  return node.takes_work(job.needs_stable_links() && !can_do_without_bad_ports(node));
}

// A node that has never been seen may have any number of CPUs.
std::uint32_t all_slots(const Node& node) { return node.slots() == 0 ? kAllSlots : node.slots(); }

using FreeSlots = std::function<std::uint32_t(const Node&)>;

std::optional<Layout> fit(Cluster& cluster, const Job& job, const FreeSlots& free_on) {
  std::vector<Offer> offers;
  std::size_t failed = 0;
  const auto home = home_nodes(cluster, job);
  for (const Node* node : home) {
    offers.push_back({node->name(), free_on(*node), false});
    failed += node->has_failed() || node->is_unstable() || node->is_ill() ? 1 : 0;
  }
  for (const Node& node : cluster.nodes) {
    if (node.config.spare && std::ranges::find(home, &node) == home.end())
      offers.push_back({node.name(), free_on(node), true});
  }
  Layout previous;
  std::size_t displaced = 0;
  for (const auto& share : (job.has_run() ? job.attempt() : pb::Attempt::default_instance()).plan()) {
    const Node& node = cluster.node(share.node());
    previous.push_back({node.name(), share.ranks()});
    displaced += node.config.spare || !may_serve(node, job) ? 1 : 0;
  }
  const Shape shape{job.spec.ranks(), job.spec.nodes(), job.spec.ranks_per_node()};
  const std::size_t spares = std::max(failed, displaced);
  // A node with a full disk looks healthy, and would use up every restart.
  if (const std::string& suspect = job.record.stop().failed_node(); !suspect.empty()) {
    std::vector<Offer> others = offers;
    std::erase_if(others, [&](const Offer& offer) { return offer.node == suspect; });
    if (auto layout = place(shape, std::move(others), spares + 1, previous)) return layout;
  }
  return place(shape, std::move(offers), spares, previous);
}

std::optional<Layout> fit(Cluster& cluster, const Job& job, const SlotCounts& used) {
  return fit(cluster, job, [&](const Node& node) {
    const auto taken = used.find(node.name());
    return may_serve(node, job) ? node.slots() - std::min(node.slots(), taken == used.end() ? 0 : taken->second)
                                : 0;
  });
}

// Finds a placed job its next layout, and adds to `used` what that needs beyond the slots it has.
bool reserve_move(Cluster& cluster, const Job& job, SlotCounts& used) {
  SlotCounts others = used;
  for (const auto& share : job.attempt().plan()) others[cluster.node(share.node()).name()] -= share.ranks();
  const auto layout = fit(cluster, job, others);
  for (const Place& place : layout.value_or(Layout())) {
    used[place.node] = std::max(used[place.node], others[place.node] + place.ranks);
  }
  return layout.has_value();
}

// With what is promised to the jobs that are stopping in order to restart.
SlotCounts slots_spoken_for(Cluster& cluster, const Job* except) {
  SlotCounts used = slots_in_use(cluster);
  for (const Job& job : cluster.jobs | std::views::values) {
    if (&job != except && job.state() == pb::STOPPING && will_restart(job)) reserve_move(cluster, job, used);
  }
  return used;
}

std::string describe_need(const Job& job) {
  const std::string ranks = count_of(job.spec.ranks(), "slot");
  return job.spec.nodes() == 0 ? ranks : fmt::format("{} on {}", ranks, count_of(job.spec.nodes(), "node"));
}

std::string describe_missing_nodes(Cluster& cluster, const Job& job) {
  std::map<std::string, Words> by_trouble;
  for (const Node* node : home_nodes(cluster, job)) {
    if (!node->takes_work(job.needs_stable_links())) by_trouble[why_no_work(*node)].push_back(node->name());
  }
  Words parts;
  for (const auto& [trouble, names] : by_trouble) {
    parts.push_back(fmt::format("{} {} {}", fold_hostlist(names), names.size() == 1 ? "is" : "are", trouble));
  }
  return printable(fmt::format("it needs {}, but {}", describe_need(job), join(parts, ", and ")), 500);
}

void start_attempt(Cluster& cluster, Job& job, const Layout& layout) {
  const std::uint32_t number = job.has_run() ? job.attempt().number() + 1 : 1;
  auto& attempts = *job.record.mutable_view()->mutable_attempts();
  // The first attempt stays, for it has the run's settings and its first error.
  if (attempts.size() == kKeptAttempts) attempts.erase(attempts.begin() + 1);
  pb::Attempt& attempt = *attempts.Add();
  attempt.set_id(cluster.random() | 1U);
  attempt.set_number(number);
  attempt.set_started_unix_ms(to_unix_ms(cluster.now.wall));
  for (std::uint32_t first_rank = 0; const Place& place : layout) {
    pb::PlanRow& share = *attempt.add_plan();
    share.set_first_rank(first_rank);
    first_rank += place.ranks;
    share.set_node(std::string(place.node));
    share.set_ranks(place.ranks);
    share.set_boot_id(cluster.node(place.node).boot_id);
  }
  job.watches.assign(layout.size(), {});
  job.gather = Gather(layout.size());
  plan_network(cluster, job);
  job.outage_uncounted = false;
  job.run_time_before_attempt = job.run_clock.elapsed(cluster.now.time);
  job.failed_at = TimePoint::min();
  job.last_node_ended.reset();
  job.memory_wait_ends = kNever;

  attempt.set_link_wait(
      (cluster.now.time - std::min(std::exchange(job.link_wait_began, kNever), cluster.now.time)).count());
  attempt.set_nodes(fold_hostlist(nodes_of(attempt)));
  const std::string& nodes = attempt.nodes();
  if (number == 1) {
    job.record.mutable_view()->set_first_started_unix_ms(attempt.started_unix_ms());
    cluster.add_job_event(job.id(), "job.started", Level::kInfo,
                          fmt::format("started on {}, with {}", nodes, count_of(job.spec.ranks(), "rank")));
  } else {
    const auto delay = job.stop_began ? fmt::format(", {} after the stop began",
                                                    format_duration(cluster.now.time - *job.stop_began))
                                      : "";
    cluster.add_job_event(
        job.id(), "job.restarted", Level::kWarning,
        fmt::format("restarted on {} (attempt {}{}): {}", nodes, number, delay, job.record.stop().text()));
    cluster.forget_old_attempts(job.id());
  }
  set_state(cluster, job, pb::RUNNING, "");
}

void keep_waiting(Cluster& cluster, Job& job, const std::string& why) {
  const std::string reason =
      job.has_run() ? fmt::format("{}. It stopped because {}", why, job.record.stop().text()) : why;
  if (reason != job.record.view().reason()) {
    cluster.log(Level::kInfo, {}, fmt::format("job {} is waiting: {}", raw(job.id()), why));
  }
  set_state(cluster, job, pb::QUEUED, reason);
}

void start_when_ready(Cluster& cluster, Job& job, const Layout& layout) {
  if (!cluster.is_due(job.not_before))
    return keep_waiting(cluster, job, "it keeps failing, so restarts are spaced out");
  std::vector<Node*> members;
  for (const Place& place : layout) members.push_back(&cluster.node(place.node));
  if (const auto why = await_memory(cluster, job, members)) return keep_waiting(cluster, job, *why);
  const Words awaited =
      job.needs_stable_links() ? poll_gate(cluster, job.gate, members, cluster.config.links.deadline) : Words();
  if (awaited.empty()) return start_attempt(cluster, job, layout);
  job.link_wait_began = std::min(job.link_wait_began, cluster.now.time);
  keep_waiting(cluster, job,
               fmt::format("{} must be up and quiet for {}", printable(join(awaited, ", "), 500),
                           format_duration(cluster.config.links.stable_for)));
}

// For a reason that thousands may share, and that the log has already or does not need.
void wait_quietly(Cluster& cluster, Job& job, const std::string& why) {
  job.has_run() ? keep_waiting(cluster, job, why) : set_state(cluster, job, pb::QUEUED, why);
}

// Jobs with the same demand wait for the same nodes.
const std::string& demand_of(Job& job) {
  if (job.has_run()) {
    job.demand = fmt::format("job {}", raw(job.id()));
  } else if (job.demand.empty()) {
    job.demand = fmt::format("{} {} {} {} {}", job.needs_stable_links(), job.spec.ranks(), job.spec.nodes(),
                             job.spec.ranks_per_node(), fmt::join(job.spec.node_list(), ","));
  }
  return job.demand;
}

struct Queue {
  SlotCounts used;
  std::size_t depth_left = 0;
  // Why jobs wait for nodes, by what they ask for. A repeat costs no depth.
  std::map<std::string, std::string> known_waits;
  std::size_t repeats = 0;
  bool has_waiter = false;
  bool all_held = false;  // by a waiter that may use any node
};

// May destroy the job.
void consider(Cluster& cluster, Job& job, Queue& queue) {
  static const std::string behind = "earlier jobs are ahead of it in the queue";
  static const std::string stopping = "the cluster is being restarted or shut down";
  if (cluster.record.has_stopping() || cluster.shut_down) return wait_quietly(cluster, job, stopping);
  const std::string& demand = demand_of(job);
  if (const auto known = queue.known_waits.find(demand); known != queue.known_waits.end()) {
    return ++queue.repeats <= kMaxRepeatedReasons ? keep_waiting(cluster, job, known->second)
                                                  : wait_quietly(cluster, job, behind);
  }
  if (queue.depth_left == 0 || (queue.all_held && job.spec.node_list().empty() && !job.has_run())) {
    return wait_quietly(cluster, job, behind);
  }
  --queue.depth_left;
  if (const auto layout = fit(cluster, job, queue.used)) {
    for (const Place& place : *layout) queue.used[place.node] += place.ranks;
    return start_when_ready(cluster, job, *layout);
  }
  if (!fit(cluster, job, SlotCounts())) {
    // It waits for nodes, not for other jobs, so it holds none of them up.
    const auto fits = check_fits(cluster, job);
    return fits ? keep_waiting(cluster, job, queue.known_waits[demand] = describe_missing_nodes(cluster, job))
                : end_job(cluster, job, pb::FAILED, kExitRuntime, fits.error().message);
  }
  keep_waiting(
      cluster, job,
      queue.has_waiter ? behind : fmt::format("it needs {}, and other jobs hold them", describe_need(job)));
  // First come, first served: what becomes free is not for a later job.
  for (const Node* node : home_nodes(cluster, job)) queue.used[node->name()] = kAllSlots;
  queue.has_waiter = true;
  queue.all_held = queue.all_held || job.spec.node_list().empty();
}

}  // namespace

SlotCounts slots_in_use(const Cluster& cluster) {
  SlotCounts used;
  for (const Job& job : cluster.jobs | std::views::values) {
    if (!job.is_placed()) continue;
    for (const auto& share : job.attempt().plan())
      used[cluster.nodes_by_name.at(share.node())->name()] += share.ranks();
  }
  return used;
}

Result<> check_fits(Cluster& cluster, const Job& job) {
  if (fit(cluster, job, all_slots)) return {};
  Words names;
  std::size_t slots = 0;
  for (const Node* node : home_nodes(cluster, job)) {
    names.push_back(node->name());
    slots += node->slots();
  }
  const bool has_spares = std::ranges::any_of(cluster.config.nodes, &NodeConfig::spare);
  return fail("the job can never fit: it needs {}, and the {} that it may use ({}) {} {} in all{}",
              describe_need(job), count_of(names.size(), "node"), fold_hostlist(names),
              names.size() == 1 ? "has" : "have", count_of(slots, "known slot"),
              has_spares ? "; a spare only replaces a failed node" : "");
}

Preview preview(Cluster& cluster, const Job& job) {
  if (auto layout = fit(cluster, job, slots_spoken_for(cluster, nullptr))) return {std::move(*layout), {}};
  if (auto layout = fit(cluster, job, SlotCounts())) return {std::move(*layout), "other jobs hold its slots"};
  return {fit(cluster, job, all_slots).value_or(Layout()), describe_missing_nodes(cluster, job)};
}

bool has_room_to_move(Cluster& cluster, const Job& job) {
  SlotCounts used = slots_spoken_for(cluster, &job);
  for (const Job& other : cluster.jobs | std::views::values) {
    if (other.is_placed() || !other.has_run()) continue;
    for (const Place& place : fit(cluster, other, used).value_or(Layout())) used[place.node] += place.ranks;
  }
  return reserve_move(cluster, job, used);
}

void schedule(Cluster& cluster) {
  std::vector<Job*> queued;
  for (Job& job : cluster.jobs | std::views::values) {
    if (!job.is_placed()) queued.push_back(&job);
  }
  if (queued.empty()) return;
  std::ranges::stable_partition(queued, &Job::has_run);
  Queue queue{slots_spoken_for(cluster, nullptr), std::max(kLeastDepth, kLooksPerPass / cluster.nodes.size())};
  for (Job* job : queued) consider(cluster, *job, queue);
}

}  // namespace sc
