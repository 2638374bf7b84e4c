#include "score/shell/remote_shell.hpp"

#include <algorithm>

#include "libbase/os/process.hpp"
#include "libbase/text/shell_split.hpp"
#include "score/hosts/config_hosts.hpp"

namespace sc {
namespace {

constexpr std::string_view kUsersConfig = ".config/scorewatch/cluster.toml";

bool has_placeholder(std::string_view word) {
  return word.find("{host}") != std::string_view::npos || word.find("{node}") != std::string_view::npos;
}

Words shell_through(Words shell, const NodeConfig& node, std::uint16_t ssh_port) {
  if (Path(shell.front()).filename() == "ssh") {
    // Nobody could answer a prompt. These options follow the user's own, since ssh takes the first it finds.
    Words options{"-T", "-oBatchMode=yes", "-oConnectTimeout=10"};
    if (ssh_port != 0) options.push_back(fmt::format("-oPort={}", ssh_port));
    const bool host_is_last = shell.size() > 1 && has_placeholder(shell.back()) && shell.end()[-2] != "--";
    shell.insert(host_is_last ? shell.end() - 1 : shell.begin() + 1, options.begin(), options.end());
  }
  shell.emplace_back("sh");
  return fill_placeholders(std::move(shell), node);
}

}  // namespace

Result<std::optional<Words>> chosen_remote_shell(const HostOptions& options) {
  const std::string text = options.remote_shell.value_or(environment_value("SCORE_REMOTE_SHELL"));
  if (text.empty() && !options.remote_shell) return {};
  const auto shell = parse_remote_shell(text);
  if (shell) return *shell;
  return fail(R"({} "{}" {})", options.remote_shell ? "--remote-shell" : "SCORE_REMOTE_SHELL", text,
              shell.error().message);
}

Result<Words> parse_remote_shell(const std::string& text) {
  // shell_split() accepts a quote that is not closed. Such a quote shows here by swallowing the added word.
  Words words = shell_split(text + " {host}").value_or(Words());
  if (words.empty() || words.back() != "{host}") return fail("has a quote that is not closed");
  if (words.size() == 1) return fail(R"(is empty; give a command such as "ssh -p 2222")");
  if (std::ranges::count_if(words, has_placeholder) > 1) words.pop_back();
  return words;
}

Words shell_on(const Words& remote_shell, const HostEntry& host) {
  if (host.user.empty() && host.ssh_port == 0 && names_this_host(host.host)) return kShellHere;
  const std::string login = host.user.empty() ? host.host : host.user + "@" + host.host;
  return shell_through(remote_shell, {.name = host.node_name(), .addresses = {{login}}}, host.ssh_port);
}

Words shell_on(const Words& remote_shell, const NodeConfig& node) {
  if (names_this_host(node.name) || names_this_host(node.addresses.front().host)) return kShellHere;
  return shell_through(remote_shell, node, 0);
}

Path users_config_file() { return Path(environment_value("HOME")) / kUsersConfig; }

std::string config_path_there(const Path& config_file) {
  std::error_code ignored;
  const Path file = std::filesystem::absolute(config_file, ignored).lexically_normal();
  if (file == users_config_file().lexically_normal()) return fmt::format(R"("$HOME"/{})", kUsersConfig);
  return shell_quote(file.native());
}

}  // namespace sc
