// Implements `score dashboard`, which prints a link to the dashboard that also shows the owner's output and
// stacks.
#include "libbase/os/process.hpp"
#include "libcomm/auth/view_token.hpp"
#include "libcomm/auth/viewer_identity.hpp"
#include "score/client/report.hpp"
#include "score/client/session.hpp"
#include "score/commands/commands.hpp"

namespace sc {

int print_dashboard_link(const Path& config, const std::optional<std::string>& job) {
  const auto id = job ? read_job_id(*job) : JobId{};
  if (!id) return report(id.error(), kExitUsage);
  return with_session(config, [&](Session& session) {
    pb::Request request;
    request.mutable_get_view_ticket();
    const auto reply = session.call(std::move(request));
    if (const int code = check_reply(reply, kExitFailure); code != 0) return code;

    Address http = session.config().bcast.http;
    if (http.host == "0.0.0.0" || http.host == "::") http.host = host_name();
    // The token follows the #, so that no browser puts it in a request line, and no proxy in its log.
    const int code =
        print_result(fmt::format("http://{}/#token={}{}\n", http.text(),
                                 format_view_token({reply->ticket_identity(), reply->ticket_key()}),
                                 job ? fmt::format("&job={}", whole_job(*id)) : ""));
    const ViewerIdentity viewer = viewer_named_by(reply->ticket_identity()).value_or(ViewerIdentity());
    print_note(fmt::format("until {}, anyone with this link can read the output and stacks of {} jobs",
                           format_rfc3339(viewer.expiry), viewer.owner() ? "your" : "all"));
    if (http.is_loopback()) {
      print_note(fmt::format(
          "it works on a host that runs scbcast; from elsewhere, first run `ssh -L {0}:localhost:{0} HOST`",
          http.port));
    }
    return code;
  });
}

}  // namespace sc
