// score drain and undrain
#include "libbase/text/hostlist.hpp"
#include "score/client/report.hpp"
#include "score/client/session.hpp"
#include "score/commands/commands.hpp"

namespace sc {
namespace {

int set_drain(const Path& config, const std::string& nodes, const std::optional<std::string>& reason) {
  const auto names = expand_hostlist(nodes);
  if (!names) return report({fmt::format(R"("{}" {})", nodes, names.error().message)}, kExitUsage);
  pb::Request request;
  request.mutable_drain()->mutable_nodes()->Add(names->begin(), names->end());
  if (reason) request.mutable_drain()->set_reason(*reason);
  return with_session(config, [&](Session& session) { return print_reply(session.call(request)); });
}

}  // namespace

int drain_nodes(const Path& config, const std::string& nodes, const std::string& reason) {
  if (trim(reason).empty())
    return report({"--reason is empty; say why, for whoever finds the drain"}, kExitUsage);
  return set_drain(config, nodes, reason);
}

int undrain_nodes(const Path& config, const std::string& nodes) { return set_drain(config, nodes, {}); }

}  // namespace sc
