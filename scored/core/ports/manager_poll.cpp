#include "scored/core/ports/manager_poll.hpp"

#include <algorithm>
#include <ranges>

#include "libbase/time/backoff.hpp"

namespace sc {
namespace {

constexpr Duration kInterval = 5s;
// One unanswered query proves nothing: queries may be dropped, and the subnet manager may not yet have found a
// port that has just come up.
constexpr unsigned kSilencesUntilLost = 3;
constexpr Duration kSoon = 1s;
constexpr Backoff kAfterFailure{kInterval, 5min};

bool has_link(const std::string& state) { return state == "active" || state == "armed" || state == "init"; }

// Parses the output of `scfabric manager`, which is "GUID LID DESCRIPTION" or "none".
Result<pb::SubnetManager> parse_reply(const std::string& reply) {
  pb::SubnetManager manager;
  if (trim(reply) == "none") return manager;
  const auto fields = split(trim(reply), ' ');
  const auto guid = parse_number<std::uint64_t>(fields.front());
  const auto lid = fields.size() > 1 ? parse_number<std::uint32_t>(fields[1]) : std::nullopt;
  if (!guid || !lid) return fail("scfabric said \"{}\"", printable(reply, 100));
  manager.set_answers(true);
  manager.set_guid(*guid);
  manager.set_lid(*lid);
  manager.set_host(join(Words(fields.begin() + 2, fields.end()), " "));
  return manager;
}

}  // namespace

void ManagerPoll::on_ports(std::vector<pb::Port> ports, TimePoint now) {
  ports_ = std::move(ports);
  const auto state_of = [this](const std::string& name) {
    const auto port = std::ranges::find(ports_, name, &pb::Port::rdma_name);
    return port != ports_.end() && port->infiniband() ? port->state() : "";
  };
  for (const pb::Port& port : ports_) {
    if (port.infiniband()) polls_.try_emplace(port.rdma_name());
  }
  for (auto& [name, poll] : polls_) {
    const std::string state = state_of(name);
    if (poll.state == state) continue;
    poll.state = state;
    poll.outdated = poll.asking;
    poll.silences = 0;
    if (poll.failures == 0) poll.next = now;
    if (!has_link(state)) poll.heard.reset();
  }
  std::erase_if(polls_, [](const auto& entry) { return entry.second.state.empty() && !entry.second.asking; });
}

Words ManagerPoll::take_due(TimePoint now) {
  Words due;
  for (auto& [name, poll] : polls_) {
    if (poll.asking || !has_link(poll.state) || now < poll.next) continue;
    poll.asking = true;
    due.push_back(name);
  }
  return due;
}

std::optional<LogLine> ManagerPoll::on_reply(const std::string& port, const Result<std::string>& reply,
                                             TimePoint now) {
  PortPoll& poll = polls_.at(port);
  poll.asking = false;
  if (poll.outdated) {
    poll.outdated = false;
    return {};
  }
  const auto heard = reply.and_then(parse_reply);
  if (!heard) {
    poll.heard.reset();
    poll.next = now + kAfterFailure.delay(poll.failures);
    ++poll.failures;
    if (poll.failures > 1) return {};
    return LogLine{Level::kWarning,
                   {},
                   fmt::format("port {} cannot watch its subnet manager: {}", port, heard.error().message)};
  }
  poll.failures = 0;
  poll.silences = heard->answers() ? 0 : poll.silences + 1;
  const bool is_sure = heard->answers() || poll.silences >= kSilencesUntilLost;
  if (is_sure) poll.heard = *heard;
  poll.next = now + (is_sure ? kInterval : kSoon);
  return {};
}

TimePoint ManagerPoll::next_deadline() const {
  TimePoint next = kNever;
  for (const PortPoll& poll : polls_ | std::views::values) {
    if (!poll.asking && has_link(poll.state)) next = std::min(next, poll.next);
  }
  return next;
}

std::vector<pb::Port> ManagerPoll::reports() const {
  std::vector<pb::Port> reports = ports_;
  for (pb::Port& port : reports) {
    const auto poll = polls_.find(port.rdma_name());
    if (poll == polls_.end()) continue;
    if (const auto& heard = poll->second.heard) *port.mutable_manager() = *heard;
  }
  return reports;
}

}  // namespace sc
