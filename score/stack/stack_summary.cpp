#include "score/stack/stack_summary.hpp"

#include <algorithm>
#include <ranges>

#include <fmt/core.h>

#include "libbase/text/text.hpp"
#include "libcomm/job/rank_names.hpp"

namespace sc {
namespace {

constexpr std::size_t kMaxGroupsNamed = 3;

std::string as_code(std::string_view function) { return fmt::format("`{}`", printable(function, 100)); }

std::string where_is(const RankGroup& group, const RankGroup& largest) {
  const ThreadPlace& place = group.main.place;
  if (!place.wait.empty()) return "in " + as_code(place.wait);
  const pb::Frame* frame = telling_frame(place, &group == &largest ? nullptr : &largest.main.place);
  const std::string& kernel_wait = group.main.thread.kernel_wait();
  const bool is_stuck = group.main.thread.state() == "D";
  const std::string in_kernel = "in the kernel" + (kernel_wait.empty() ? "" : ", in " + as_code(kernel_wait));
  if (frame == nullptr) return is_stuck ? in_kernel : "in code without names";
  // Without the file, a library's `get` or `__next__` would say little, and `<module>` nothing.
  const bool needs_file = frame->is_python() && (!frame->is_own() || frame->function() == "<module>");
  return "in " + as_code(frame->function()) +
         (needs_file ? fmt::format(" ({})", printable(source_of(*frame), 100)) : "") +
         (is_stuck ? ", held " + in_kernel : "");
}

// Returns words such as "waits in `barrier`", for a subject of that many ranks.
std::string predicate(const RankGroup& group) {
  const bool is_one = group.main.ranks.size() == 1;
  if (group.has_ended) return is_one ? "has ended" : "have ended";
  if (!group.is_known()) return "could not be read";
  std::string text = is_one ? "is " : "are ";
  if (!group.main.place.wait.empty()) text = is_one ? "waits " : "wait ";
  text += group.where;
  if (group.odd_threads.empty()) return text;
  const ThreadGroup& odd = group.odd_threads.front();
  return fmt::format("{}, and a {} of {} is in {}", text, odd.is_in_child ? "child process" : "thread",
                     is_one ? "it" : "theirs", as_code(own_frame_of(odd.place.frames)->function()));
}

}  // namespace

void describe_groups(RoleStacks& role) {
  const RankGroup& largest = *std::ranges::max_element(role.groups, {}, [](const RankGroup& group) {
    return std::pair(!group.is_odd, group.main.ranks.size());
  });
  std::map<std::string, int> uses;
  for (RankGroup& group : role.groups) {
    if (!group.has_ended && group.is_known()) group.where = where_is(group, largest);
    ++uses[group.where];
  }
  // Groups that are in the same function differ in how they came there.
  for (RankGroup& group : role.groups) {
    const pb::Frame* own = own_frame_of(group.main.place.frames);
    if (own != nullptr && uses.at(group.where) > 1) group.where += " at " + printable(source_of(*own), 100);
  }
}

std::string summarize_stacks(const JobStacks& stacks, const RoleStacks& role) {
  const auto known = static_cast<std::size_t>(std::ranges::count_if(role.groups, &RankGroup::is_known));
  const RankGroup& first = role.groups.front();
  const bool is_whole = known == role.groups.size() && stacks.missing.empty();
  if (known == 1 && is_whole && first.main.ranks.size() > 1) {
    return fmt::format("all {} ranks{} {}; no rank differs from the others", first.main.ranks.size(),
                       role.role.empty() ? "" : " of " + role.role, predicate(first));
  }
  Words clauses;
  for (const RankGroup& group : role.groups) {
    const bool is_the_rest = first.is_odd && !group.is_odd && &group == &role.groups.back() && is_whole;
    if (is_the_rest && group.main.ranks.size() > 1) {
      clauses.push_back(fmt::format("the other {} {}", group.main.ranks.size(), predicate(group)));
    } else if (clauses.size() < kMaxGroupsNamed || &group == &role.groups.back()) {
      clauses.push_back(name_ranks(stacks.job, stacks.attempt, group.main.ranks) + " " + predicate(group));
    } else if (clauses.size() == kMaxGroupsNamed) {
      clauses.push_back("others are in " + count_of(role.groups.size() - kMaxGroupsNamed - 1, "more place"));
    }
  }
  if (known > 1 && !first.is_odd) clauses.emplace_back("no rank stands out");
  return join(clauses, "; ");
}

}  // namespace sc
