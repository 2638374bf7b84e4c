#include "score/shell/host_messages.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "libbase/text/hostlist.hpp"
#include "libbase/text/signals.hpp"
#include "score/client/report.hpp"

namespace sc {
namespace {

struct KnownFailure {
  std::string_view symptom, fix;
};

constexpr std::array kKnownFailures{
    KnownFailure{"Permission denied (",
                 "it must let you in with no password: use ssh-copy-id, or ssh-add for a locked key"},
    KnownFailure{"Host key verification failed", "log in once with ssh, to check its host key"},
    KnownFailure{"Could not resolve hostname", "check the name, or give it a HostName in ~/.ssh/config"},
    KnownFailure{"Connection refused", "start sshd there, or give its Port in ~/.ssh/config"},
    KnownFailure{"timed out", "check that it is on, and that no firewall is in the way"},
    KnownFailure{"No route to host", "check that it is on, and that no firewall is in the way"},
};

// Returns each distinct text after the list of its hosts, in the order in which the texts first appear.
std::vector<std::pair<std::string, std::string_view>> group_by_text(const HostMessages& messages) {
  std::map<std::string_view, Words> hosts;
  for (const auto& [host, text] : messages) hosts[text].push_back(host);
  std::vector<std::pair<std::string, std::string_view>> groups;
  for (const auto& [host, text] : messages) {
    if (host == hosts[text].front()) groups.emplace_back(fold_hostlist(hosts[text]), text);
  }
  return groups;
}

}  // namespace

std::string fold_output(const HostMessages& messages) {
  std::string folded;
  for (const auto& [hosts, text] : group_by_text(messages)) {
    if (!text.empty()) folded += fmt::format("--- {} ---\n{}{}", hosts, text, text.ends_with('\n') ? "" : "\n");
  }
  return folded;
}

void print_host_notes(const HostMessages& messages) {
  for (const auto& [hosts, text] : group_by_text(messages)) print_note(fmt::format("{}: {}", hosts, text));
}

std::string explain_shell_failure(const Words& command, std::string_view said, int wait_status) {
  for (const auto line : split(said, '\n')) {
    for (const auto& [symptom, fix] : kKnownFailures) {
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
