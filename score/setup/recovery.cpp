#include "score/setup/recovery.hpp"

#include <algorithm>

#include "libbase/text/hostlist.hpp"
#include "score/client/report.hpp"
#include "score/remote/route_probe.hpp"
#include "score/setup/readiness.hpp"
#include "score/setup/store_transfer.hpp"
#include "score/setup/survey.hpp"

namespace sc {
namespace {

// Returns the status if the watchers in reach can lead as they are. A majority that has the store gets to try.
Result<pb::Status> try_without_recovery(HostAgents& agents, const Config& config, const Survey& survey) {
  const Words hosts = watcher_hosts_of(config);
  const auto holders = std::ranges::count_if(survey, [](const auto& host) { return host.second.has_store; });
  if (std::cmp_less_equal(holders, hosts.size() / 2)) return fetch_status(config.file, 500ms);
  for (std::size_t index = 0; index < hosts.size(); ++index)
    agents.send(hosts[index], {"start", "scwatch", config.watchers[index].name});
  agents.await(hosts);
  return fetch_status(config.file, kLeaderLimit);
}

Result<> check_others_are_off(const Config& config, const Survey& survey, bool confirmed) {
  const Words hosts = watcher_hosts_of(config);
  Words absent;
  for (std::size_t index = 0; index < hosts.size(); ++index) {
    if (survey.contains(hosts[index])) continue;
    absent.push_back(hosts[index]);
    if (std::ranges::any_of(config.watchers[index].addresses,
                            [](const Address& one) { return is_listening(one, 500ms); }))
      return fail("the watcher on {} is running, though its host gives no shell; mend that, or switch it off",
                  hosts[index]);
  }
  if (confirmed) return {};
  const std::string warning =
      absent.empty()
          ? "the store will be rebuilt from what the watchers have left, which may lack the last changes"
          : fmt::format(
                "{} must be switched off, and not just out of reach, or jobs could run twice; the "
                "last changes to the store may be lost",
                fold_hostlist(absent));
  if (isatty(STDIN_FILENO) == 0) return fail(Error{warning + "; give --yes to go ahead", EINVAL});
  if (!user_agrees(warning)) return fail("nothing was changed");
  return {};
}

}  // namespace

Result<> recover_store(HostAgents& agents, const Config& config, const std::string& text,
                       const std::string& key, bool confirmed) {
  const Words hosts = watcher_hosts_of(config);
  Survey survey;
  take_survey(agents, hosts, config.file, text, key, survey);
  Words present = hosts;
  std::erase_if(present, [&](const std::string& host) { return !survey.contains(host); });
  for (const auto& [host, facts] : survey) {
    if (!facts.has_other_key && (!facts.config || have_same_watchers(*facts.config, config))) continue;
    return fail("{} has another key or other watchers than this host; run `score init` to see which is right",
                host);
  }
  if (std::ranges::none_of(survey, [](const auto& host) { return host.second.has_store; }))
    return fail("no watcher in reach has a store to recover; switch on one that has, of {}",
                fold_hostlist(hosts));
  agents.ask_all(present, {"put", text, key, "keep"});

  if (const auto status = try_without_recovery(agents, config, survey)) {
    const auto lost =
        std::ranges::count(status->watchers().all(), pb::WatcherView::LOST, &pb::WatcherView::state);
    if (std::cmp_less(2 * lost, hosts.size()))
      return fail(
          "there is nothing to recover: a majority of the watchers has the store; `score up` starts the rest");
    print_note("the store has been recovered already");
    return {};
  }
  if (auto allowed = check_others_are_off(config, survey, confirmed); !allowed) return allowed;
  if (agents.ask_all(present, {"claim"}) != present) return fail("nothing was changed");
  const auto holder = transfer_store(agents, {.sources = present, .targets = present});
  if (!holder) return fail(holder.error());
  if (!*holder)
    return fail("no watcher in reach has a store that can be read; switch on another of {}",
                fold_hostlist(hosts));
  print_note("recovered the store on " + **holder);
  return {};
}

}  // namespace sc
