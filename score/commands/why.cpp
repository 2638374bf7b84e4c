// Implements `score why`: fetches the records of a job or a node, and prints what failed first.
#include "libbase/text/hostlist.hpp"
#include "libbase/text/job_id.hpp"
#include "libcomm/auth/view_token.hpp"
#include "score/client/option_numbers.hpp"
#include "score/client/report.hpp"
#include "score/client/session.hpp"
#include "score/commands/commands.hpp"
#include "score/why/evidence.hpp"
#include "score/why/report.hpp"

namespace sc {
namespace {

// Calls the watcher, and treats a refusal as an error.
Result<pb::Reply> ask(Session& session, pb::Request request) {
  auto reply = session.call(std::move(request));
  if (reply && reply->outcome() != pb::Reply::OK) return fail(Error{reply->message()});
  return reply;
}

Result<Events> events_through(Session& session, std::uint64_t last) {
  Events events;
  for (std::uint64_t after = 0; after < last; after = events.back().seq()) {
    const auto page = ask(session, events_request(after));
    if (!page) return fail(page.error());
    if (page->events().empty()) break;
    events.insert(events.end(), page->events().begin(), page->events().end());
  }
  return events;
}

int explain_job(Session& session, JobId id, std::uint32_t number, const Events& events, WallTime now,
                bool json) {
  auto reply = ask(session, job_request(id));
  if (!reply) return report(reply.error(), kExitFailure);
  // An array is explained by the first of its tasks that has failed.
  std::optional<pb::JobView> array;
  if (reply->job().array().failed() > 0) {
    array = reply->job();
    id = task_id(id, array->array().first_failed());
    reply = ask(session, job_request(id));
    if (!reply) return report(reply.error(), kExitFailure);
  }
  Diagnosis found = diagnose_job(reply->job(), number, events, now);
  found.array = std::move(array);
  if (number != 0 && !found.attempt) {
    return report({fmt::format("no stop of attempt {} of job {} is on record", number, id)}, kExitFailure);
  }
  const Evidence evidence = fetch_evidence(session, found);
  return print_result(json ? why_json(found, evidence) : why_text(found, evidence));
}

int explain(Session& session, const WhyOptions& options, std::uint32_t attempt) {
  const auto reply = ask(session, status_request());
  const auto events =
      reply.and_then([&](const pb::Reply& now) { return events_through(session, now.status().last_event()); });
  if (!events) return report(events.error(), kExitFailure);
  const pb::Status& status = reply->status();
  const WallTime now = from_unix_ms(status.unix_ms());

  std::string subject = options.subject;
  if (subject == "last") {
    const bool holds_key = session.credentials().identity() == kAdminIdentity;
    subject = find_last_failure(status, *events, holds_key ? std::nullopt : std::optional(session.user()));
    if (subject.empty()) return report({"no job has run and no node has failed"}, kExitFailure);
  }
  if (const auto id = parse_job_id(subject))
    return explain_job(session, *id, attempt, *events, now, options.json);
  Words names;
  for (const auto& node : status.nodes()) {
    names.push_back(node.name());
    if (node.name() != subject) continue;
    const NodeDiagnosis found = diagnose_node(node, status, *events);
    return print_result(options.json ? why_json(found) : why_text(found, now));
  }
  return report({fmt::format(R"("{}" is not a job id, "last" or one of the nodes {})", subject,
                             printable(fold_hostlist(names), 200))},
                kExitUsage);
}

}  // namespace

int explain_failure(const Path& config, const WhyOptions& options) {
  const auto attempt = read_number("--attempt", options.attempt, 1);
  if (!attempt) return report(attempt.error(), kExitUsage);
  if (options.trace) {
    // A trace is of use even if nothing has failed, or the watcher is gone.
    const int code = write_trace(config, *options.trace, options.subject == "last" ? "" : options.subject);
    if (code != 0 || (options.subject == "last" && !options.json)) return code;
  }
  return with_session(config,
                      [&](Session& session) { return explain(session, options, attempt->value_or(0)); });
}

int print_evidence(const Path& config_file, JobId job, std::uint32_t attempt) {
  auto config = load_config(config_file);
  if (!config) return report(config.error(), kExitUsage);
  auto credentials = Credentials::from_ticket(
      parse_view_token(read_to_end(STDIN_FILENO, kKiB).value_or("")).value_or(Ticket()));
  if (!credentials) return report(credentials.error(), kExitUsage);
  Session session(std::move(*config), std::move(*credentials), kFirstContactLimit);
  const auto reply = session.call(job_request(job));
  if (!reply) return report(reply.error(), kExitRuntime);
  if (const int code = check_reply(reply, kExitFailure); code != 0) return code;
  return explain(session, {.subject = fmt::format("{}", job), .json = true}, attempt) == 0 ? 0 : kExitRuntime;
}

}  // namespace sc
