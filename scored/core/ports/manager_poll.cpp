#include "scored/core/ports/manager_poll.hpp"

#include <algorithm>
#include <ranges>

#include "libbase/time/backoff.hpp"

namespace sc {
namespace {

constexpr Duration kInterval = 5s;
// A management query may be dropped, and a port that has just come up is not yet swept: one silence is no
// proof.
constexpr unsigned kSilencesBelieved = 3;
constexpr Duration kSoon = 1s;
constexpr Backoff kAfterFailure{kInterval, 5min};

bool has_link(const std::string& state) { return state == "active" || state == "armed" || state == "init"; }

// "GUID LID DESCRIPTION" or "none"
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
    if (port.infiniband()) askers_.try_emplace(port.rdma_name());
  }
  for (auto& [name, asker] : askers_) {
    const std::string state = state_of(name);
    if (std::exchange(asker.state, state) == state) continue;
    asker.outdated = asker.asking;
    asker.silences = 0;
    if (asker.failures == 0) asker.next = now;
    if (!has_link(state)) asker.heard.reset();
  }
  std::erase_if(askers_, [](const auto& entry) { return entry.second.state.empty() && !entry.second.asking; });
}

Words ManagerPoll::take_due(TimePoint now) {
  Words due;
  for (auto& [name, asker] : askers_) {
    if (asker.asking || !has_link(asker.state) || now < asker.next) continue;
    asker.asking = true;
    due.push_back(name);
  }
  return due;
}

std::optional<LogLine> ManagerPoll::on_reply(const std::string& port, const Result<std::string>& reply,
                                             TimePoint now) {
  Asker& asker = askers_.at(port);
  asker.asking = false;
  if (std::exchange(asker.outdated, false)) return {};
  const auto heard = reply.and_then(parse_reply);
  if (!heard) {
    asker.heard.reset();
    asker.next = now + kAfterFailure.delay(asker.failures);
    if (asker.failures++ > 0) return {};
    return LogLine{Level::kWarning,
                   {},
                   fmt::format("port {} cannot watch its subnet manager: {}", port, heard.error().message)};
  }
  asker.failures = 0;
  asker.silences = heard->answers() ? 0 : asker.silences + 1;
  const bool is_sure = heard->answers() || asker.silences >= kSilencesBelieved;
  if (is_sure) asker.heard = *heard;
  asker.next = now + (is_sure ? kInterval : kSoon);
  return {};
}

TimePoint ManagerPoll::next_deadline() const {
  TimePoint next = kNever;
  for (const Asker& asker : askers_ | std::views::values) {
    if (!asker.asking && has_link(asker.state)) next = std::min(next, asker.next);
  }
  return next;
}

std::vector<pb::Port> ManagerPoll::reports() const {
  std::vector<pb::Port> reports = ports_;
  for (pb::Port& port : reports) {
    const auto asker = askers_.find(port.rdma_name());
    if (asker == askers_.end()) continue;
    if (const auto& heard = asker->second.heard) *port.mutable_manager() = *heard;
  }
  return reports;
}

}  // namespace sc
