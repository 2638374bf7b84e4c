// score status
#include "libcomm/proto/status_json.hpp"
#include "score/client/report.hpp"
#include "score/client/session.hpp"
#include "score/client/tone.hpp"
#include "score/commands/commands.hpp"
#include "score/status/status_table.hpp"

namespace sc {

int show_status(const Path& config, const ViewOptions& options) {
  return with_session(config, [&](Session& session) {
    pb::Request request;
    request.mutable_get_status();
    const auto reply = session.call(request);
    if (const int code = check_reply(reply, kExitFailure); code != 0) return code;
    return print_result(options.json ? status_json(reply->status()) + "\n"
                                     : status_tables(reply->status(), wants_colour()));
  });
}

}  // namespace sc
