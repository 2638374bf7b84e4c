// Formats a diagnosis as JSON, for `score why --json`.
#include <nlohmann/json.hpp>

#include "libbase/ids.hpp"
#include "libcomm/job/seats.hpp"
#include "libcomm/proto/state_names.hpp"
#include "libcomm/proto/status_json.hpp"
#include "score/stack/stack_report.hpp"
#include "score/why/report.hpp"

namespace sc {
namespace {

using Json = nlohmann::ordered_json;

Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json events_json(const Events& events) {
  Json list = Json::array();
  for (const auto& event : events) list.push_back(Json::parse(event_json(event)));
  return list;
}

Json fault_json(const Diagnosis& found, const pb::Fault& fault) {
  RoleRank rank = fault.has_rank() ? role_rank(found.job, *found.attempt, fault.rank()) : RoleRank();
  if (fault.has_role()) rank.role = found.job.roles(static_cast<int>(fault.role()));
  return {{"time", format_rfc3339(from_unix_ms(fault.unix_ms()))},
          {"node", text_or_null(fault.node())},
          {"rank", fault.has_rank() ? Json(rank.rank) : Json()},
          {"role", text_or_null(rank.role)},
          {"gpu", text_or_null(fault.gpu())},
          {"message", fault.text()},
          {"peer", text_or_null(fault.peer())}};
}

Json cause_json(const Diagnosis& found) {
  if (!found.attempt) return {};
  Json cause{{"kind", found.kind}, {"certain", found.is_certain}};
  cause.update(fault_json(found, found.first));
  return cause;
}

Json output_json(const Diagnosis& found, const LastOutput& output) {
  if (!found.output_rank) return {};
  const RoleRank rank = role_rank(found.job, *found.attempt, output.source.rank);
  return {
      {"rank", rank.rank},     {"role", text_or_null(rank.role)},     {"node", output.source.node},
      {"lines", output.lines}, {"traceback", output.traceback.lines}, {"error", text_or_null(output.error)}};
}

}  // namespace

std::string why_json(const Diagnosis& found, const Evidence& evidence) {
  const LastOutput& output = evidence.output;
  Json effects = Json::array();
  for (const auto& effect : found.effects) effects.push_back(fault_json(found, effect));
  Json timeline = Json::array();
  for (const auto& phase : found.timeline)
    timeline.push_back({{"phase", phase.name}, {"ms", phase.length.count()}});
  const pb::JobView& job = found.array ? *found.array : found.job;
  const JobId explained{found.job.id()};
  const bool has_origin = found.attempt && found.attempt->has_started_from();
  return json_line(
      {{"job", raw(whole_job(explained))},
       {"task", is_task(explained) ? Json(task_index(explained)) : Json()},
       {"array", Json::parse(tasks_json(job))},
       {"state", name_of(job.state())},
       {"reason", text_or_null(job.reason())},
       {"exit_code", job.has_exit_code() ? Json(job.exit_code()) : Json()},
       {"attempt", found.attempt ? Json(found.attempt->number()) : Json()},
       {"generation", has_origin ? Json(found.attempt->started_from().number()) : Json()},
       {"cause", cause_json(found)},
       {"effects", effects},
       {"more_effects", found.more_effects},
       {"rank_states", events_json(found.rank_states)},
       {"stacks", evidence.stacks ? stacks_json(*evidence.stacks, evidence.folded, false) : Json()},
       {"stragglers", events_json(found.stragglers)},
       {"output", output_json(found, output)},
       {"advice", text_or_null(advice_for(output.lines).value_or(""))},
       {"avoided", Words(found.job.avoided().begin(), found.job.avoided().end())},
       {"links", events_json(found.links)},
       {"timeline", timeline}});
}

std::string why_json(const NodeDiagnosis& found) {
  const pb::NodeView& node = found.node;
  return json_line({{"node", node.name()},
                    {"state", name_of(node.state())},
                    {"reason", text_or_null(node.reason())},
                    {"drained", node.has_drained() ? Json(node.drained()) : Json()},
                    {"failure", found.failure ? Json::parse(event_json(*found.failure)) : Json()},
                    {"jobs", found.jobs},
                    {"events", events_json(found.events)}});
}

}  // namespace sc
