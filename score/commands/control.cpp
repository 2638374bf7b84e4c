// Implements the subcommands that are a single request: cancel, signal, pause, resume, drain and undrain.
#include "libbase/text/hostlist.hpp"
#include "libbase/text/signals.hpp"
#include "score/client/report.hpp"
#include "score/client/session.hpp"
#include "score/commands/commands.hpp"

namespace sc {
namespace {

using Control = pb::Request::ControlJob;

int call_watcher(const Path& config, const pb::Request& request) {
  return with_session(config, [&](Session& session) { return print_reply(session.call(request)); });
}

int set_drain(const Path& config, const std::string& nodes, const std::optional<std::string>& reason,
              bool dead = false) {
  const auto names = expand_hostlist(nodes);
  if (!names) return report({fmt::format(R"("{}" {})", nodes, names.error().message)}, kExitUsage);
  pb::Request request;
  request.mutable_drain()->mutable_nodes()->Add(names->begin(), names->end());
  if (reason) request.mutable_drain()->set_reason(*reason);
  request.mutable_drain()->set_dead(dead);
  return call_watcher(config, request);
}

}  // namespace

int cancel_job(const Path& config, JobId job) {
  return call_watcher(config, control_request(job, Control::CANCEL));
}
int pause_job(const Path& config, JobId job) {
  return call_watcher(config, control_request(job, Control::PAUSE));
}
int resume_job(const Path& config, JobId job) {
  return call_watcher(config, control_request(job, Control::RESUME));
}

int signal_job(const Path& config, JobId job, const std::string& signal) {
  const auto number = parse_signal(signal);
  if (!number) return report({fmt::format(R"("{}" {})", signal, number.error().message)}, kExitUsage);
  return call_watcher(config, control_request(job, Control::SIGNAL, *number));
}

int drain_nodes(const Path& config, const std::string& nodes, const std::string& reason, bool dead) {
  if (!trim(reason).empty()) return set_drain(config, nodes, reason, dead);
  if (dead) return set_drain(config, nodes, "it is dead", dead);
  return report({"--reason is required, and not empty; say why, for whoever finds the drain"}, kExitUsage);
}

int undrain_nodes(const Path& config, const std::string& nodes) { return set_drain(config, nodes, {}); }

}  // namespace sc
