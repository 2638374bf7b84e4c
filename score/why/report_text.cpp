// Formats a diagnosis as text that fits on one screen.
#include <ranges>

#include <fmt/ranges.h>

#include "libbase/ids.hpp"
#include "libbase/text/hostlist.hpp"
#include "libbase/text/table.hpp"
#include "libbase/text/units.hpp"
#include "libcomm/job/seats.hpp"
#include "libcomm/proto/copy_states.hpp"
#include "libcomm/proto/state_names.hpp"
#include "score/why/report.hpp"

namespace sc {
namespace {

// Each section but a traceback is cut, so that the rest stays on one screen.
constexpr std::size_t kWidth = 100;
constexpr std::size_t kEffectsShown = 3;
constexpr std::size_t kLinesShown = 8;
constexpr std::size_t kLongestTracebackLine = 2000;
constexpr std::size_t kLinksShown = 4;
constexpr std::size_t kStatesShown = 3;
constexpr std::size_t kEarlierShown = 2;
constexpr std::size_t kAvoidedShown = 4;
constexpr std::size_t kNodeEventsShown = 12;

std::string time_text(std::int64_t unix_ms) { return format_rfc3339(from_unix_ms(unix_ms)); }
std::string length_text(std::int64_t ms) { return format_duration(std::chrono::milliseconds(ms)); }
std::string offset_text(std::int64_t ms) { return (ms < 0 ? "-" : "+") + length_text(std::abs(ms)); }

std::string paragraph(std::string_view text, std::string_view indent = "") {
  std::string out;
  for (const auto& line : wrap(printable(text, 600), kWidth - indent.size()))
    out += fmt::format("{}{}\n", indent, line);
  return out;
}

std::string section(std::string_view title, const Words& lines, std::size_t most, std::size_t more = 0) {
  if (lines.empty()) return {};
  std::string out = fmt::format("\n{}\n", title);
  for (const auto& line : lines | std::views::take(most))
    out += fmt::format("  {}\n", printable(line, 2 * kWidth));
  more += lines.size() - std::min(lines.size(), most);
  return more == 0 ? out : out + fmt::format("  and {} more\n", more);
}

std::string headline(const pb::JobView& job, bool is_explained_below) {
  std::string text = fmt::format("job {} ({})", JobId{job.id()}, job.name());
  if (job.state() == pb::FAILED) {
    text += fmt::format(" failed with exit code {}", job.exit_code());
  } else {
    text += (job.state() == pb::CANCELLED ? " was " : " is ") + name_of(job.state());
  }
  if (job.state() == pb::RUNNING && job.max_nodes() > 0 && !job.attempts().empty())
    text += fmt::format(" on {} of up to {} nodes", job.attempts().rbegin()->plan_size(), job.max_nodes());
  if (job.restarts() > 0) text += ", after " + count_of(job.restarts(), "restart");
  if (job.preemptions() > 0) text += ", after " + count_of(job.preemptions(), "preemption");
  const bool shows_reason = !is_explained_below || job.state() == pb::QUEUED || job.state() == pb::CANCELLED ||
                            job.state() == pb::RUNNING;
  if (shows_reason && !job.reason().empty())
    text += ": " + job.reason().substr(0, job.reason().find(". It stopped because"));
  return paragraph(text + ".");
}

// Says from which generation the explained attempt started, and the latest one.
std::string generations(const Diagnosis& found) {
  const pb::JobView& job = found.job;
  if (!makes_generations(job.copies())) return {};
  Words lines;
  for (const pb::Attempt& attempt : job.attempts()) {
    const bool is_explained = found.attempt && found.attempt->number() == attempt.number();
    if (!is_explained && &attempt != &*job.attempts().rbegin()) continue;
    const pb::Generation& from = attempt.started_from();
    lines.push_back(fmt::format("Attempt {} started from {}.", attempt.number(),
                                attempt.has_started_from() ? fmt::format("generation {}, of {}", from.number(),
                                                                         time_text(from.unix_ms()))
                                                           : "no generation"));
  }
  const pb::Generation& last = job.copies().last();
  if (job.copies().has_last())
    lines.push_back(
        fmt::format("The last safe one is generation {}, of {}.", last.number(), time_text(last.unix_ms())));
  const std::string& trouble = job.copies().trouble();
  return section("Kept folders:", lines, lines.size()) +
         (trouble.empty() ? "" : paragraph(fmt::format("No new one is safe: {}.", trouble), "  "));
}

std::string role_states(const pb::JobView& job) {
  Words lines;
  for (const ShownRole& role : show_roles(job)) {
    if (!role.nodes.empty())
      lines.push_back(fmt::format("{} on {}: {}", role.name, fold_hostlist(role.nodes), role.state));
  }
  return section("Roles:", lines, kNodeEventsShown);
}

std::string first_failure(const Diagnosis& found) {
  const pb::Attempt& attempt = *found.attempt;
  const bool was_asked_for = is_planned_ending(found.kind);
  return fmt::format("\n{}{}, at {}, {} into attempt {} on {}:\n", was_asked_for ? "Stopped" : "Failed first",
                     found.is_certain ? "" : ", to judge by the timing", time_text(found.first.unix_ms()),
                     length_text(std::max<std::int64_t>(found.first.unix_ms() - attempt.started_unix_ms(), 0)),
                     attempt.number(), printable(attempt.nodes(), 60)) +
         paragraph(found.first.text(), "  ");
}

template <typename Items, typename Text>
Words timed_lines(const Items& items, std::int64_t zero, Text text) {
  Words lines;
  for (const auto& item : items)
    lines.push_back(fmt::format("{:<9} {}", offset_text(item.unix_ms() - zero), std::invoke(text, item)));
  return lines;
}

std::string behind_bar(const std::string& line) { return "| " + replace_all(line, "\t", "    "); }

std::string last_output(const Diagnosis& found, const LastOutput& output) {
  const auto name = [&](const RankOnNode& source) {
    return fmt::format("{}, on {}", role_rank(found.job, *found.attempt, source.rank).text(),
                       printable(source.node));
  };
  if (!output.traceback.lines.empty()) {
    std::string text = "\n";
    if (output.found_through) {
      text +=
          paragraph(fmt::format("The error of {}, is only a lost connection. Another rank had crashed before.",
                                name(*output.found_through)));
    }
    text += fmt::format("Traceback of {}:\n", name(output.source));
    for (const auto& line : output.traceback.lines)
      text += fmt::format("  {}\n", printable(behind_bar(line), kLongestTracebackLine));
    return text;
  }
  const std::string title = fmt::format("Last output of {}:", name(output.source));
  if (!output.error.empty()) return section(title, {"(" + output.error + ")"}, 1);
  if (output.lines.empty()) return section(title, {"(none)"}, 1);
  Words lines;
  for (const auto& line :
       output.lines | std::views::drop(output.lines.size() - std::min(output.lines.size(), kLinesShown)))
    lines.push_back(behind_bar(line));
  return section(title, lines, kLinesShown);
}

std::string where_ranks_were(const Diagnosis& found, const FoldedStacks& folded) {
  std::string text = fmt::format("\nWhere the ranks were; `score stack {} --attempt {}` has their stacks:\n",
                                 JobId{found.job.id()}, found.attempt->number());
  for (const RoleStacks& role : folded.roles) text += fmt::format("  {}.\n", printable(role.summary));
  for (const std::string& remark : folded.remarks | std::views::take(kStatesShown))
    text += fmt::format("  ({})\n", printable(remark, 2 * kWidth));
  return text;
}

std::string stragglers(const Diagnosis& found) {
  std::string text = found.stragglers.empty() ? "" : "\nSlower than its peers:\n";
  for (const pb::Event& event : std::views::reverse(found.stragglers) | std::views::take(kEarlierShown))
    text += paragraph(fmt::format("{} {}", time_text(event.unix_ms()), event.message()), "  ");
  return text;
}

std::string timeline(const Diagnosis& found) {
  Words lines;
  std::chrono::milliseconds total{};
  for (const Phase& phase : found.timeline) {
    lines.push_back(fmt::format("{:<10} {:>9}  {}", replace_all(phase.name, "_", " "),
                                format_duration(phase.length), phase.remark));
    total += phase.length;
  }
  return section(fmt::format("Timeline, {} in all:", format_duration(total)), lines, lines.size());
}

std::string other_attempts(const Diagnosis& found) {
  Words lines;
  for (const auto& attempt : std::views::reverse(found.job.attempts())) {
    if (!attempt.has_cause() || attempt.number() == found.attempt->number()) continue;
    lines.push_back(fmt::format("{}: {}", attempt.number(), printable(attempt.cause().text(), kWidth - 10)));
  }
  return section(fmt::format("Other attempts; see `score why {} --attempt N`:", JobId{found.job.id()}), lines,
                 kEarlierShown);
}

}  // namespace

std::string why_text(const Diagnosis& found, const Evidence& evidence) {
  const LastOutput& output = evidence.output;
  std::string text;
  if (found.array) {
    text = headline(*found.array, false) +
           paragraph(fmt::format(
               "Below is the first that failed. For the others, see `score list {0} --state failed` "
               "and `score why {0}.INDEX`.",
               found.array->id())) +
           "\n";
  }
  text += headline(found.job, found.attempt.has_value());
  if (!found.attempt) {
    if (found.job.reason().empty()) text += "Nothing has failed.\n";
    text += role_states(found.job) + stragglers(found);
    text += generations(found);
    return text + section("Link changes, timed from the submission:",
                          timed_lines(found.links, found.job.submitted_unix_ms(), &pb::Event::message),
                          kNodeEventsShown);
  }
  const std::int64_t zero = found.first.unix_ms();
  text += first_failure(found);
  text += section("Avoided, as long as the job fits on other nodes:",
                  {found.job.avoided().rbegin(), found.job.avoided().rend()}, kAvoidedShown);
  text += section("Failed after it, probably as a result:", timed_lines(found.effects, zero, &pb::Fault::text),
                  kEffectsShown, found.more_effects);
  Words states;
  for (const auto& event : found.rank_states)
    states.push_back(event.node() +
                     event.message().substr(std::min(event.message().find(": "), event.message().size())));
  if (evidence.stacks) text += where_ranks_were(found, evidence.folded);
  if (evidence.folded.roles.empty()) text += section("What the ranks were doing:", states, kStatesShown);
  if (found.output_rank) text += last_output(found, output);
  if (const auto advice = advice_for(output.lines)) text += "\nThe likely cause:\n" + paragraph(*advice, "  ");
  text += found.links.empty()
              ? "\nNo link changed around that time.\n"
              : section("Link changes:", timed_lines(found.links, zero, &pb::Event::message), kLinksShown);
  return text + stragglers(found) + generations(found) + timeline(found) + other_attempts(found);
}

std::string why_text(const NodeDiagnosis& found, WallTime now) {
  const pb::NodeView& node = found.node;
  std::string state = fmt::format("{} is {}", node.name(), name_of(node.state()));
  if (!node.reason().empty() && node.state() != pb::LOST) state += ": " + node.reason();
  if (node.has_drained()) state += ", and drained: " + node.drained();
  std::string text = paragraph(state + ".");
  if (found.failure) {
    text += fmt::format("\nLast failed at {}, {} ago:\n", time_text(found.failure->unix_ms()),
                        length_text(to_unix_ms(now) - found.failure->unix_ms()));
    text += paragraph(found.failure->message(), "  ");
  } else {
    text += node.state() == pb::LOST ? paragraph(node.reason()) : "No failure of it is on record.\n";
  }
  if (!found.jobs.empty()) {
    text += "\n" + paragraph(fmt::format("The first failure was there in {} {}; see `score why {}`.",
                                         found.jobs.size() == 1 ? "job" : "jobs", fmt::join(found.jobs, ", "),
                                         found.jobs.back()));
  }
  Words lines;
  for (const auto& event : std::views::reverse(found.events))
    lines.push_back(time_text(event.unix_ms()) + "  " + event.message());
  return text + section("Its events, the latest first:", lines, kNodeEventsShown);
}

}  // namespace sc
