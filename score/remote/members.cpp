#include "score/remote/members.hpp"

#include <algorithm>
#include <sstream>

#include <toml++/toml.h>

#include "libbase/config/config.hpp"
#include "score/local/local_config.hpp"

namespace sc {

std::string toml_list(const Words& words) {
  Words quoted;
  for (const auto& word : words) {
    std::ostringstream text;
    text << toml::toml_formatter(toml::value<std::string>(word), toml::format_flags::allow_unicode_strings);
    quoted.push_back(text.str());
  }
  return "[" + join(quoted, ", ") + "]";
}

namespace {

std::string host_sections(const Members& members, const Words& watcher_hosts, std::uint16_t watcher_port) {
  Words addresses;
  for (const auto& host : watcher_hosts) addresses.push_back(Address{host, watcher_port}.text());
  std::string text = fmt::format("[watch]\naddress = {}\n", toml_list(addresses));
  for (const auto& [host, hello, more_addresses] : members) {
    Words own{Address{hello.own_host, hello.port}.text()};
    for (const auto& other : more_addresses) own.push_back(Address{other, hello.port}.text());
    text += fmt::format("\n[[node]]\nname = \"{}\"\naddress = {}\n", host.node_name(),
                        own.size() == 1 ? fmt::format("\"{}\"", own.front()) : toml_list(own));
    if (host.slots != 0) text += fmt::format("slots = {}\n", host.slots);
  }
  return text;
}

}  // namespace

Words merge_same_hosts(Members& members) {
  Members merged;
  Words left_out;
  for (Member& member : members) {
    const auto same = std::ranges::find_if(merged, [&](const Member& earlier) {
      return earlier.hello.machine == member.hello.machine && earlier.host.user == member.host.user;
    });
    if (same == merged.end()) {
      merged.push_back(std::move(member));
      continue;
    }
    const std::uint32_t slots = std::max(same->host.slots, 1U) + std::max(member.host.slots, 1U);
    // To every other host, "localhost" would mean itself.
    if (same->host.host == "localhost") std::swap(*same, member);
    same->host.slots = slots;
    left_out.push_back(member.host.node_name());
  }
  members = std::move(merged);
  return left_out;
}

void unify_watcher_address(Members& members) {
  const auto is_elsewhere = [](const Member& member) { return !member.hello.is_on_watchers_host(); };
  const auto other = std::ranges::find_if(members, is_elsewhere);
  const std::string address = other != members.end() ? other->hello.watcher_host : "127.0.0.1";
  for (Member& member : members) {
    if (!is_elsewhere(member)) member.hello.watcher_host = member.hello.own_host = address;
  }
}

Words watcher_hosts(const Members& members) {
  Words hosts;
  for (const Member& member : members) {
    const std::string& host = member.hello.watcher_host;
    if (std::ranges::count(hosts, host) == 0) hosts.push_back(host);
  }
  return hosts;
}

// Sets a short stable_for, because a new scored knows nothing of its ports' past, and so waits for all of it.
std::string private_config(const Members& members, const Words& watcher_hosts, std::uint16_t watcher_port) {
  return fmt::format(
      "[cluster]\nkey_file = \"cluster.key\"\nstate_dir = \"state\"\n{}\nadmit_users = false\n\n"
      "[links]\nstable_for = \"1s\"\n\n{}",
      private_copy_dir_line(), host_sections(members, watcher_hosts, watcher_port));
}

std::string lasting_config(const Members& members, const Words& watcher_hosts, const Words& remote_shell) {
  return fmt::format(
      "# The same on every host: after a change, copy it with `score init --force`.\n\n"
      "[cluster]\nkey_file = \"cluster.key\"\nremote_shell = {}\n\n{}",
      toml_list(remote_shell), host_sections(members, watcher_hosts, kWatchPort));
}

}  // namespace sc
