// Implements `score status` and `score events`, which print the cluster's present state and its history.
#include "libcomm/proto/status_json.hpp"
#include "score/client/report.hpp"
#include "score/client/session.hpp"
#include "score/commands/commands.hpp"
#include "score/status/status_table.hpp"
#include "score/status/styled_text.hpp"

namespace sc {
namespace {

std::string event_line(const pb::Event& event, bool json) {
  if (json) return event_json(event) + "\n";
  return fmt::format("{}  {:<17}  {}\n", format_rfc3339(from_unix_ms(event.unix_ms())), printable(event.type()),
                     printable(event.message()));
}

int print_events(Session& session, const ViewOptions& options) {
  if (options.follow) session.announce_outages();
  for (std::uint64_t after = 0;;) {
    const auto page = session.call(events_request(after, options.follow),
                                   options.follow ? std::nullopt : std::optional(kReplyLimit));
    if (!page && session.cluster_shut_down() && options.follow) return 0;
    if (const int code = check_reply(page, kExitFailure); code != 0) return code;
    // At the start, a gap only says that the history is older than what is kept of it.
    if (page->gap() && after != 0)
      print_note(fmt::format("some events after number {} are no longer kept", after));
    std::string lines;
    for (const auto& event : page->events()) lines += event_line(event, options.json);
    if (const int code = print_result(lines); code != 0) return code;
    if (page->events().empty() && !options.follow) return 0;
    after = page->events().empty() ? page->last_event() : page->events().rbegin()->seq();
  }
}

}  // namespace

int show_status(const Path& config, const ViewOptions& options) {
  return with_session(config, [&](Session& session) {
    const auto reply = session.call(status_request());
    if (const int code = check_reply(reply, kExitFailure); code != 0) return code;
    return print_result(options.json ? status_json(reply->status()) + "\n"
                                     : status_tables(reply->status(), wants_colour()));
  });
}

int show_events(const Path& config, const ViewOptions& options) {
  return with_session(config, [&](Session& session) { return print_events(session, options); });
}

}  // namespace sc
