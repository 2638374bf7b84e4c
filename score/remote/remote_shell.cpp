#include "score/remote/remote_shell.hpp"

#include <algorithm>
#include <array>

#include "libbase/os/process.hpp"
#include "libbase/text/signals.hpp"

namespace sc {
namespace {

constexpr std::string_view kUsersConfig = ".config/scorewatch/cluster.toml";

struct Remedy {
  std::string_view symptom, fix;
};

constexpr std::array kRemedies{
    Remedy{"Permission denied (",
           "it must let you in with no password: use ssh-copy-id, or ssh-add for a locked key"},
    Remedy{"Host key verification failed", "log in once with ssh, to check its host key"},
    Remedy{"Could not resolve hostname", "check the name, or give it a HostName in ~/.ssh/config"},
    Remedy{"Connection refused", "start sshd there, or give its Port in ~/.ssh/config"},
    Remedy{"timed out", "check that it is on, and that no firewall is in the way"},
    Remedy{"No route to host", "check that it is on, and that no firewall is in the way"},
};

bool has_placeholder(std::string_view word) {
  return word.find("{host}") != std::string_view::npos || word.find("{node}") != std::string_view::npos;
}

Words shell_through(Words shell, const NodeConfig& node, std::uint16_t ssh_port) {
  if (Path(shell.front()).filename() == "ssh") {
    // Nobody could answer a prompt. These go after the user's own options, since ssh takes the first it finds.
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

Result<Words> parse_remote_shell(std::string_view text) {
  Words words;
  char quote = 0;
  bool in_word = false;
  for (const char letter : text) {
    const bool separates = quote == 0 && (letter == ' ' || letter == '\t');
    if (!separates && !in_word) words.emplace_back();
    in_word = !separates;
    if (quote == 0 && (letter == '"' || letter == '\'')) {
      quote = letter;
    } else if (letter == quote) {
      quote = 0;
    } else if (in_word) {
      words.back() += letter;
    }
  }
  if (quote != 0) return fail("has a quote that is not closed");
  if (words.empty()) return fail(R"(is empty; give a command such as "ssh -p 2222")");
  if (std::ranges::none_of(words, has_placeholder)) words.emplace_back("{host}");
  return words;
}

bool names_this_host(std::string_view host) {
  const std::string own = to_lower(host_name());
  const std::string name = to_lower(host);
  return name == "localhost" || name == "127.0.0.1" || name == "::1" || name == own ||
         name == own.substr(0, own.find('.'));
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

std::string agent_script(const Path& own_folder, std::string_view arguments) {
  const std::string missing = fmt::format(
      "score, scored and sckeeper are not in {} there, nor together on PATH; copy them to that folder",
      own_folder.native());
  return fmt::format(R"sh(found=$(command -v score)
for bin in {} "${{found%/*}}"; do
  [ -x "$bin/score" ] && [ -x "$bin/scored" ] && [ -x "$bin/sckeeper" ] && exec "$bin/score" agent {}
done
printf '%s\n' {} >&2
exit 127)sh",
                     shell_quote(own_folder.native()), arguments, shell_quote(missing));
}

Path users_config_file() { return Path(environment_value("HOME")) / kUsersConfig; }

std::string config_path_there(const Path& config_file) {
  std::error_code ignored;
  const Path file = std::filesystem::absolute(config_file, ignored).lexically_normal();
  if (file == users_config_file().lexically_normal()) return fmt::format(R"("$HOME"/{})", kUsersConfig);
  return shell_quote(file.native());
}

std::string explain_shell_failure(const Words& command, std::string_view said, int wait_status) {
  for (const auto line : split(said, '\n')) {
    for (const auto& [symptom, fix] : kRemedies) {
      if (line.find(symptom) != std::string_view::npos) return fmt::format("{}; {}", last_lines(line, 1), fix);
    }
  }
  const std::string words = last_lines(said, 2);
  return fmt::format("the remote shell {}{}{}; `{}` must give a shell there", describe_exit(wait_status),
                     words.empty() ? "" : ": ", words, shell_join(command));
}

std::string last_lines(std::string_view text, std::size_t count) {
  Words lines;
  for (auto line : split(text, '\n')) {
    line = trim(line);
    if (line.starts_with("score: ")) line.remove_prefix(std::string_view("score: ").size());
    if (line.ends_with('.')) line.remove_suffix(1);
    if (!line.empty()) lines.push_back(printable(line, 600));
  }
  lines.erase(lines.begin(), lines.end() - static_cast<std::ptrdiff_t>(std::min(count, lines.size())));
  return join(lines, "; ");
}

std::string log_message(std::string_view line) {
  const auto end = line.find("> ", line.find(": <"));
  return std::string(end == std::string_view::npos ? line : line.substr(end + 2));
}

}  // namespace sc
