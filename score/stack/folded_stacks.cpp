#include "score/stack/folded_stacks.hpp"

#include <algorithm>
#include <ranges>
#include <set>

#include "libbase/text/hostlist.hpp"
#include "libcomm/job/rank_names.hpp"
#include "libcomm/job/seats.hpp"
#include "score/stack/stack_summary.hpp"

namespace sc {
namespace {

constexpr std::size_t kMaxOddThreads = 3;

using RankList = std::vector<const pb::RankStacks*>;

bool has_main_thread(const pb::RankStacks& rank) {
  return !rank.processes().empty() && !rank.processes(0).threads().empty();
}

void add_thread(ThreadGroup& group, const pb::RankStacks& rank, const pb::ProcessStacks& process,
                const pb::ThreadStack& thread, ThreadPlace place) {
  if (group.ranks.empty()) {
    group = {{}, 0, process.pid(), process.name(), &process != &rank.processes(0), thread, std::move(place)};
  } else {
    const auto is_same = [](const pb::Frame& one, const pb::Frame& other) {
      return one.function() == other.function() && one.file() == other.file();
    };
    Frames& shown = group.place.frames;
    const auto differs =
        std::ranges::mismatch(std::views::reverse(shown), std::views::reverse(place.frames), is_same);
    const auto common = static_cast<std::size_t>(differs.in1 - shown.rbegin());
    shown.erase(shown.begin(),
                shown.end() - static_cast<std::ptrdiff_t>(std::max(common, group.place.steady_frames)));
  }
  if (group.ranks.empty() || group.ranks.back() != rank.rank()) group.ranks.push_back(rank.rank());
  group.threads += static_cast<std::size_t>(std::max(thread.ids_size(), 1));
}

std::vector<RankGroup> group_main_threads(const RankList& ranks) {
  const bool by_python = std::ranges::none_of(ranks, [](const pb::RankStacks* rank) {
    return has_main_thread(*rank) && lacks_python_frames(rank->processes(0).threads(0));
  });
  std::map<std::string, RankGroup> by_key;
  for (const pb::RankStacks* rank : ranks) {
    if (!has_main_thread(*rank)) {
      RankGroup& group = by_key[rank->remark().empty() ? "ended" : "unread"];
      group.has_ended = rank->remark().empty();
      group.main.ranks.push_back(rank->rank());
      continue;
    }
    const pb::ThreadStack& thread = rank->processes(0).threads(0);
    ThreadPlace place = place_of(thread, by_python);
    RankGroup& group = by_key[place.key.empty() ? thread.trouble() : place.key];
    add_thread(group.main, *rank, rank->processes(0), thread, std::move(place));
  }
  std::vector<RankGroup> groups;
  std::ranges::move(by_key | std::views::values, std::back_inserter(groups));
  return groups;
}

std::vector<ThreadGroup> group_other_threads(const RankList& ranks) {
  std::map<std::string, ThreadGroup> by_key;
  for (const pb::RankStacks* rank :
       ranks | std::views::filter([](const auto* one) { return has_main_thread(*one); })) {
    for (const pb::ProcessStacks& process : rank->processes()) {
      const bool is_main = &process == &rank->processes(0);
      for (const pb::ThreadStack& thread : process.threads() | std::views::drop(is_main ? 1 : 0)) {
        ThreadPlace place = place_of(thread);
        ThreadGroup& group = by_key[fmt::format("{} {} {}", is_main, place.key, thread.trouble())];
        add_thread(group, *rank, process, thread, std::move(place));
      }
    }
  }
  std::vector<ThreadGroup> groups;
  std::ranges::move(by_key | std::views::values, std::back_inserter(groups));
  std::ranges::stable_sort(groups, {}, [](const ThreadGroup& group) { return group.ranks.size(); });
  return groups;
}

// A rank is odd if most others agree on another place. Failing that, it is odd if others wait for their peers
// and it does not, as when one of two ranks is stuck.
void mark_odd_groups(std::vector<RankGroup>& groups) {
  auto known = groups | std::views::filter(&RankGroup::is_known);
  if (std::ranges::distance(known) < 2) return;
  const auto waits = [](const RankGroup& group) { return !group.main.place.wait.empty(); };
  const auto size = [](const RankGroup& group) { return group.main.ranks.size(); };
  // Ranks that compute are in different places by chance.
  const auto computes = [](const RankGroup& group) { return group.main.thread.state() == "R"; };
  if (std::ranges::none_of(known, waits) && std::ranges::any_of(known, computes)) return;

  std::size_t total = 0;
  for (const RankGroup& group : known) total += size(group);
  const RankGroup& largest = *std::ranges::max_element(known, {}, size);
  for (RankGroup& group : known) {
    if (2 * size(largest) > total) {
      group.is_odd = &group != &largest;
    } else {
      group.is_odd = !waits(group) && std::ranges::any_of(known, waits);
    }
  }
}

// A data loader's worker may be what is stuck, while the rank itself only waits for it.
void add_odd_threads(RoleStacks& role) {
  std::set<std::uint32_t> odd_ranks;
  for (const RankGroup& group : role.groups) {
    if (group.is_odd) odd_ranks.insert(group.main.ranks.begin(), group.main.ranks.end());
  }
  const auto is_odd = [&](std::uint32_t rank) { return odd_ranks.contains(rank); };
  std::set<std::string> usual;
  for (const ThreadGroup& threads : role.other_threads) {
    const pb::Frame* own = own_frame_of(threads.place.frames);
    if (own != nullptr && !std::ranges::all_of(threads.ranks, is_odd)) usual.insert(own->function());
  }
  for (RankGroup& group : role.groups | std::views::filter(&RankGroup::is_odd)) {
    // A forked child still has the frames of its parent.
    for (const pb::Frame& frame : group.main.place.frames) usual.insert(frame.function());
    for (const ThreadGroup& threads : role.other_threads) {
      const pb::Frame* own = own_frame_of(threads.place.frames);
      if (own == nullptr || usual.contains(own->function()) || group.odd_threads.size() == kMaxOddThreads)
        continue;
      if (std::ranges::includes(group.main.ranks, threads.ranks)) group.odd_threads.push_back(threads);
    }
  }
}

RoleStacks fold_role(const JobStacks& stacks, const std::string& name, const RankList& ranks) {
  RoleStacks role{name, group_main_threads(ranks), group_other_threads(ranks)};
  mark_odd_groups(role.groups);
  std::ranges::sort(role.groups, {}, [](const RankGroup& group) {
    return std::tuple(!group.is_odd, !group.is_known(), group.is_odd && !group.main.place.wait.empty(),
                      group.main.ranks.size(), group.main.ranks.front());
  });
  add_odd_threads(role);
  describe_groups(role);
  role.summary = summarize_stacks(stacks, role);
  return role;
}

}  // namespace

FoldedStacks fold_stacks(const JobStacks& stacks) {
  std::map<std::string, RankList> by_role;
  std::map<std::string, Words> nodes_by_remark;
  for (const pb::RankStacks& rank : stacks.ranks) {
    by_role[role_rank(stacks.job, stacks.attempt, rank.rank()).role].push_back(&rank);
    if (rank.remark().empty()) continue;
    Words& nodes = nodes_by_remark[rank.remark()];
    const std::string node = node_of_rank(stacks.attempt, rank.rank());
    if (nodes.empty() || nodes.back() != node) nodes.push_back(node);
  }
  for (const pb::PlanRow& row : stacks.attempt.plan()) {
    if (stacks.missing.contains(row.node()))
      nodes_by_remark["no stacks, because " + stacks.missing.at(row.node())].push_back(row.node());
  }
  FoldedStacks folded;
  for (const auto& [name, ranks] : by_role) folded.roles.push_back(fold_role(stacks, name, ranks));
  for (const auto& [remark, nodes] : nodes_by_remark)
    folded.remarks.push_back(fmt::format("{}: {}", printable(fold_hostlist(nodes), 200), remark));
  return folded;
}

}  // namespace sc
