#include "score/setup/store_transfer.hpp"

#include <algorithm>
#include <set>

#include "libbase/text/hostlist.hpp"

namespace sc {
namespace {

// The term and the version. Of two stores, the one for which these are higher has the later commits.
using StoreAge = std::pair<std::uint64_t, std::uint64_t>;

struct Exports {
  Words hosts;
  HostMessages failures;
  HostMessages blocked;                    // The new watchers that could not put a store of their own aside.
  std::map<std::string, StoreAge> stores;  // Of those hosts that had one.
};

bool lists(const Words& hosts, const std::string& host) { return std::ranges::count(hosts, host) > 0; }

Exports stop_and_export(HostAgents& agents, const StoreTransfer& transfer) {
  std::set<std::string> hosts(transfer.sources.begin(), transfer.sources.end());
  hosts.insert(transfer.targets.begin(), transfer.targets.end());
  Exports exports;
  for (const std::string& host : hosts) {
    agents.send(host, {"stop", "scwatch", ""});
    // What a new watcher has is left from another cluster. If it stayed, a second run would take it for ours.
    const bool is_source = lists(transfer.sources, host);
    // This fails if the stop has, because scwatch locks its folder.
    agents.try_to(host, {is_source ? "export" : "retire"}, [&, is_source](const Result<Words>& answer) {
      if (!answer && !is_source) exports.blocked.push_back({host, answer.error().message});
      if (!answer) return exports.failures.push_back({host, answer.error().message});
      exports.hosts.push_back(host);
      if (!is_source) return;
      const auto words = split(answer->at(0), ' ');
      if (words.size() != 3) return;
      exports.stores[host] = {parse_number<std::uint64_t>(words[1]).value_or(0),
                              parse_number<std::uint64_t>(words[2]).value_or(0)};
    });
  }
  agents.await({hosts.begin(), hosts.end()});
  return exports;
}

}  // namespace

bool Quorum::is_met_by(const Words& present) const {
  const auto is_present = [&](const std::string& host) { return lists(present, host); };
  return std::cmp_greater_equal(std::ranges::count_if(hosts, is_present), needed);
}

Result<std::optional<std::string>> transfer_store(HostAgents& agents, const StoreTransfer& transfer) {
  const Exports exports = stop_and_export(agents, transfer);
  for (const HostMessage& failure : exports.blocked) agents.add_trouble(failure);
  if (!exports.blocked.empty()) return fail("a new watcher cannot make room for the store");
  // A copy that cannot be read is no trouble if the others are enough, since its watcher gets a new one.
  const auto is_met = [&](const Quorum& quorum) { return quorum.is_met_by(exports.hosts); };
  if (exports.stores.empty() || !std::ranges::all_of(transfer.quorums, is_met)) {
    for (const HostMessage& failure : exports.failures) agents.add_trouble(failure);
  }
  for (const Quorum& quorum : transfer.quorums) {
    Words missing = quorum.hosts;
    std::erase_if(missing, [&](const std::string& host) { return lists(exports.hosts, host); });
    // Wiped disks can make a majority, and must not lead to an empty store while another host may have the real
    // one.
    if (!is_met(quorum) || (exports.stores.empty() && !missing.empty()))
      return fail("the store is not safe to move without what {} may have of it", fold_hostlist(missing));
  }
  if (exports.stores.empty()) return std::nullopt;
  // Of equal stores, one on a target wins, because it need not travel.
  const std::string source = std::ranges::max_element(exports.stores, {}, [&](const auto& store) {
                               return std::pair(store.second, lists(transfer.targets, store.first));
                             })->first;
  if (lists(transfer.targets, source))
    return agents.ask(source, {"import"}).map([&](const Words& /*none*/) { return std::optional(source); });
  const auto target = std::ranges::find_first_of(transfer.targets, exports.hosts);
  if (target == transfer.targets.end())
    return fail("none of {} can take the store", fold_hostlist(transfer.targets));
  return agents.ask(source, {"fetch"})
      .and_then([&](const Words& fetched) { return agents.ask(*target, {"import", fetched.at(0)}); })
      .map([&](const Words& /*none*/) { return std::optional(*target); });
}

}  // namespace sc
