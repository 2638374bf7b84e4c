#include "score/stack/stack_report.hpp"

#include <ranges>

#include <nlohmann/json.hpp>

#include "libbase/ids.hpp"
#include "libcomm/job/rank_names.hpp"
#include "libcomm/job/seats.hpp"

namespace sc {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::size_t kWidestFunction = 50;

std::string state_text(const pb::ThreadStack& thread) {
  const std::string wait = thread.kernel_wait().empty() ? "" : " in " + printable(thread.kernel_wait());
  if (thread.state() == "D") return "in state D" + wait;
  if (thread.state() == "R") return "running";
  if (thread.state() == "T" || thread.state() == "t") return "stopped";
  return thread.kernel_wait() == "do_freezer_trap" ? "frozen" : "sleeping" + wait;
}

std::string title_of(const JobStacks& stacks, const ThreadGroup& group, bool is_main) {
  std::string title = name_ranks(stacks.job, stacks.attempt, group.ranks);
  if (group.pid == 0) return title;
  if (!is_main) {
    const std::string how_many =
        group.threads == 1 ? "the thread" : fmt::format("{} threads such as", group.threads);
    title += fmt::format(R"(, {} "{}"{})", how_many, printable(group.thread.name()),
                         group.is_in_child ? " in another process" : "");
  }
  const std::string process = group.ranks.size() == 1 ? fmt::format(", pid {}", group.pid) : "";
  // Of several that poll, some run and some sleep.
  const bool shows_state = group.threads == 1 || group.place.wait.empty();
  return fmt::format("{} ({}{}){}", title, printable(group.program), process,
                     shows_state ? ", " + state_text(group.thread) : "");
}

std::string group_text(const JobStacks& stacks, const ThreadGroup& group, bool is_main) {
  std::size_t width = 0;
  for (const pb::Frame& frame : group.place.frames) width = std::max(width, frame.function().size());
  std::string text = fmt::format("\n{}:\n", title_of(stacks, group, is_main));
  if (!group.thread.trouble().empty())
    text += fmt::format("  (no native frames: {})\n", printable(group.thread.trouble()));
  for (const pb::Frame& frame : group.place.frames) {
    text += fmt::format("  {:<{}}  {}\n", frame.function().empty() ? "?" : printable(frame.function()),
                        std::min(width, kWidestFunction), printable(source_of(frame)));
  }
  return text;
}

Json optional_text(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json group_json(const JobStacks& stacks, const ThreadGroup& group, bool is_main) {
  Json ranks = Json::array();
  for (const std::uint32_t rank : group.ranks)
    ranks.push_back(role_rank(stacks.job, stacks.attempt, rank).rank);
  Json frames = Json::array();
  for (const pb::Frame& frame : group.place.frames) {
    frames.push_back({{"function", optional_text(frame.function())},
                      {"file", optional_text(frame.file())},
                      {"line", frame.line() != 0 ? Json(frame.line()) : Json()},
                      {"python", frame.is_python()},
                      {"own", frame.is_own()}});
  }
  return {{"title", title_of(stacks, group, is_main)},
          {"ranks", ranks},
          {"state", optional_text(group.thread.state())},
          {"kernel_wait", optional_text(group.thread.kernel_wait())},
          {"trouble", optional_text(group.thread.trouble())},
          {"frames", frames}};
}

Json threads_json(const JobStacks& stacks, const std::vector<ThreadGroup>& groups) {
  Json list = Json::array();
  for (const ThreadGroup& group : groups) list.push_back(group_json(stacks, group, false));
  return list;
}

}  // namespace

std::string stacks_text(const JobStacks& stacks, const FoldedStacks& folded, bool all) {
  std::string text = fmt::format("job {}, attempt {}{}:\n", JobId{stacks.job.id()}, stacks.attempt.number(),
                                 stacks.are_saved ? ", just before it was stopped" : "");
  for (const RoleStacks& role : folded.roles) text += role.summary + ".\n";
  for (const RoleStacks& role : folded.roles) {
    for (const RankGroup& group : role.groups) {
      if (group.main.pid != 0) text += group_text(stacks, group.main, true);
      for (const ThreadGroup& odd : group.odd_threads | std::views::take(all ? 0 : group.odd_threads.size()))
        text += group_text(stacks, odd, false);
    }
    for (const ThreadGroup& other : role.other_threads | std::views::take(all ? role.other_threads.size() : 0))
      text += group_text(stacks, other, false);
  }
  if (!folded.remarks.empty()) text += "\n";
  for (const std::string& remark : folded.remarks) text += printable(remark) + "\n";
  return text;
}

Json stacks_json(const JobStacks& stacks, const FoldedStacks& folded, bool all) {
  Words summaries;
  Json groups = Json::array();
  Json others = Json::array();
  for (const RoleStacks& role : folded.roles) {
    summaries.push_back(role.summary);
    for (const RankGroup& group : role.groups) {
      Json& one = groups.emplace_back(group_json(stacks, group.main, true));
      one.update(Json{{"role", optional_text(role.role)},
                      {"odd", group.is_odd},
                      {"ended", group.has_ended},
                      {"odd_threads", threads_json(stacks, group.odd_threads)}});
    }
    if (all) std::ranges::move(threads_json(stacks, role.other_threads), std::back_inserter(others));
  }
  return {{"attempt", stacks.attempt.number()},
          {"saved", stacks.are_saved},
          {"summary", join(summaries, ". ")},
          {"groups", groups},
          {"other_threads", others},
          {"remarks", folded.remarks}};
}

std::string json_line(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace sc
