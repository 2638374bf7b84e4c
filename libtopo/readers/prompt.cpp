#include "libtopo/readers/prompt.hpp"

#include <algorithm>
#include <array>

#include "libbase/text/address.hpp"
#include "libtopo/readers/scanner.hpp"

namespace sc::topo::readers {
namespace {

constexpr auto kNowhere = std::string_view::npos;

// Tells a command from a comment after a bare "#".
bool runs_known_tool(std::string_view command) {
  constexpr std::array<std::string_view, 14> kTools{
      "ibstat",       "ibstatus", "sminfo",      "iblinkinfo", "ibnetdiscover", "ibhosts", "ibswitches",
      "ibdev2netdev", "nmcli",    "ibv_devinfo", "pdsh",       "clush",         "ssh",     "rdma"};
  Scanner scan(command);
  scan.skip("sudo");
  std::string_view tool = scan.word();
  tool.remove_prefix(tool.find_last_of("/\\") + 1);
  if (tool.ends_with(".exe")) tool.remove_suffix(4);
  return std::ranges::find(kTools, tool) != kTools.end() && !contains(command, ":");
}

// Parses "PS C:\> ibstat", "[node1]: PS C:\> ibstat" or "C:\Users>ibstat".
std::optional<Prompt> windows_prompt(std::string_view line) {
  Scanner scan(line);
  Prompt prompt;
  if (line.starts_with('[') && contains(line, "]: PS ")) {
    scan.skip("[");
    prompt.host = scan.until("]:");
  }
  const std::string_view rest = scan.rest();
  if (!rest.starts_with("PS ") && !rest.starts_with("PS>") && rest.find(":\\") != 1) return {};
  scan.until(">");
  prompt.command = scan.rest();
  return scan.ok() ? std::optional(prompt) : std::nullopt;
}

// Parses "me@n1:~$ ibstat", "[root@n1 ~]# ibstat", "n1:~ # ibstat", "me@n1 ~ % ibstat" or "$ ibstat".
std::optional<Prompt> unix_prompt(std::string_view line) {
  const auto sign = line.find_first_of("$#%>");
  if (sign == kNowhere) return {};
  Scanner before(line.substr(0, sign));
  Prompt prompt{{}, trim(line.substr(sign + 1))};
  if (before.rest().empty()) {
    const bool is_dollar = line == "$" || line.starts_with("$ ");
    return is_dollar || runs_known_tool(prompt.command) ? std::optional(prompt) : std::nullopt;
  }
  if (before.skip("(")) before.until(")");  // This is the name of a Python environment.
  before.skip("[");
  std::string_view word = before.word();
  const auto at = word.find('@');
  const bool has_user = at != kNowhere && is_host_name(word.substr(0, at)) && !word.starts_with("pdsh@");
  if (has_user) word.remove_prefix(at + 1);
  const bool has_folder = contains(word, ":~") || contains(word, ":/");
  const std::string_view host = word.substr(0, word.find_first_of(":]"));
  if (!is_host_name(host) || (!has_user && !has_folder && !runs_known_tool(prompt.command))) return {};
  if (!host.starts_with("bash-") && !host.starts_with("sh-") && host != "localhost") prompt.host = host;
  return prompt;
}

}  // namespace

std::optional<Prompt> parse_prompt(std::string_view line) {
  if (const auto prompt = windows_prompt(line)) return prompt;
  if (const auto prompt = unix_prompt(line)) return prompt;
  // A command may also stand alone on its line, be traced by `set -x`, or follow a decorated prompt.
  Scanner scan(line);
  scan.skip_any({"+", "\u276f", "\u279c ~", "\u279c"});
  return runs_known_tool(scan.rest()) ? std::optional(Prompt{{}, scan.rest()}) : std::nullopt;
}

std::optional<std::string_view> ssh_target(std::string_view command) {
  Scanner scan(command);
  scan.skip("sudo");
  if (scan.word() != "ssh") return {};
  while (scan.skip("-")) {
    const std::string_view option = scan.word();
    if (option.size() == 1 && contains("bcDEeFIiJLlmOopRSWw", option)) scan.word();
  }
  const std::string_view target = scan.word();
  return target.substr(target.find('@') + 1);
}

bool is_message_label(std::string_view label) {
  constexpr std::array<std::string_view, 13> kLabels{"ibwarn", "ibpanic", "iberror", "libibverbs", "bash",
                                                     "-bash",  "sudo",    "clush",   "ssh",        "cat",
                                                     "Error",  "Warning", "WARN"};
  return std::ranges::find(kLabels, label) != kLabels.end();
}

}  // namespace sc::topo::readers
