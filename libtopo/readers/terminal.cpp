#include "libtopo/readers/terminal.hpp"

#include <algorithm>
#include <array>

#include "libbase/text/address.hpp"
#include "libtopo/readers/prompt.hpp"
#include "libtopo/readers/scanner.hpp"

namespace sc::topo::readers {
namespace {

constexpr std::size_t kTabStop = 8;

// The length of the escape sequence that `text` begins with.
std::size_t escape_length(std::string_view text) {
  const bool is_title = text.starts_with("\x1b]");
  if (!is_title && !text.starts_with("\x1b[") && !text.starts_with("\x1b(")) return 1;
  for (std::size_t at = 2; at < text.size(); ++at) {
    if (text[at] == '\n') return at;
    if (is_title ? text[at] == '\a' || text.substr(at - 1, 2) == "\x1b\\" : text[at] >= '@') return at + 1;
  }
  return text.size();
}

std::vector<Line> split_lines(std::string_view text) {
  std::vector<Line> lines;
  for (std::size_t number = 1; !text.empty(); ++number) {
    std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    while (line.starts_with('>')) line.remove_prefix(line.starts_with("> ") ? 2 : 1);  // quoted in mail
    // `cat` joins a file that has no final line end to the next.
    if (const auto joint = line.find("CA '");
        joint != std::string_view::npos && contains(line, "Link layer:")) {
      lines.push_back({number, line.substr(0, joint)});
      line.remove_prefix(joint);
    }
    if (!trim(line).empty()) lines.push_back({number, line});
  }
  return lines;
}

// "node1" and the rest, for a line such as "node1: CA 'mlx5_0'" from pdsh or clush.
std::pair<std::string_view, std::string_view> split_label(std::string_view line) {
  const std::string_view word = Scanner(line).word();
  const std::string_view label = word.substr(0, word.size() - 1);
  if (!word.ends_with(':') || !is_host_name(label) || label == "CA" || is_message_label(label))
    return {{}, line};
  return {label, line.substr(line.find(':') + 1)};
}

// The hosts' lines may be interleaved. Many lines look labelled, so a label counts only if a tool's output
// follows it.
void add_by_host(Passage whole, std::vector<Passage>& passages) {
  std::map<std::string_view, std::size_t> places;
  for (const Line& line : whole.lines) {
    const auto [label, rest] = split_label(line.text);
    if (label.empty() || (claimant(trim(rest)) == nullptr && !opens_netplan(rest))) continue;
    if (places.try_emplace(label, passages.size()).second) passages.push_back({label, {}});
  }
  std::erase_if(whole.lines, [&](const Line& line) {
    const auto [label, rest] = split_label(line.text);
    const auto place = places.find(label);
    if (place != places.end() && !trim(rest).empty())
      passages[place->second].lines.push_back({line.number, rest});
    return place != places.end();
  });
  passages.push_back(std::move(whole));
}

// A comment in netplan can look like a command after root's prompt.
bool is_yaml_comment(const std::vector<Line>& lines, std::size_t at) {
  if (!trim(split_label(lines[at].text).second).starts_with('#') || at + 1 == lines.size()) return false;
  const std::string_view next = split_label(lines[at + 1].text).second;
  return (lines[at + 1].text.starts_with("  ") || next.starts_with("  ")) && claimant(trim(next)) == nullptr;
}

bool is_rule(std::string_view line) {
  line = trim(line);
  return line.size() >= 3 && line.find_first_not_of("-=") == std::string_view::npos;
}

// A host's name between two rules, as dshbak and `clush -b` print it.
std::optional<std::string_view> host_heading(const std::vector<Line>& lines, std::size_t at) {
  if (at + 2 >= lines.size() || !is_rule(lines[at].text) || !is_rule(lines[at + 2].text)) return {};
  Scanner scan(lines[at + 1].text);
  const std::string_view name = scan.word();
  return scan.rest().empty() || scan.skip("(") ? std::optional(name) : std::nullopt;
}

}  // namespace

std::string plain_text(std::string_view text) {
  using Swap = std::pair<std::string_view, std::string_view>;
  static constexpr std::array kSwaps{
      Swap{"\u00a0", " "}, Swap{"\u2013", "-"}, Swap{"\u202f", " "},  Swap{"\u2007", " "},  Swap{"\u2003", " "},
      Swap{"\u2002", " "}, Swap{"\u2009", " "}, Swap{"\u3000", " "},  Swap{"\u200b", ""},   Swap{"\ufeff", ""},
      Swap{"\u2018", "'"}, Swap{"\u2019", "'"}, Swap{"\u201c", "\""}, Swap{"\u201d", "\""}, Swap{"\x1a", ""},
      Swap{"\a", ""},      Swap{"\f", ""}};
  std::string plain;
  plain.reserve(text.size());
  std::size_t line_start = 0;
  while (!text.empty()) {
    const char letter = text.front();
    std::size_t length = 1;
    if (letter >= ' ' && letter <= '~') {
      plain += letter;
    } else if (letter == '\n') {
      plain += letter;
      line_start = plain.size();
    } else if (letter == '\t') {
      plain.append(kTabStop - (plain.size() - line_start) % kTabStop, ' ');
    } else if (letter == '\x1b') {
      length = escape_length(text);
    } else {
      const auto* swap =
          std::ranges::find_if(kSwaps, [&](const Swap& one) { return text.starts_with(one.first); });
      plain += swap == kSwaps.end() ? text.substr(0, 1) : swap->second;
      if (swap != kSwaps.end()) length = swap->first.size();
    }
    text.remove_prefix(length);
  }
  return plain;
}

std::vector<Passage> split_passages(std::string_view text) {
  const std::vector<Line> lines = split_lines(text);
  std::vector<Passage> passages;
  Passage current;
  const auto begin = [&](std::string_view host) { add_by_host(std::exchange(current, {host, {}}), passages); };
  std::string_view shell_host;
  for (std::size_t at = 0; at < lines.size(); ++at) {
    const std::string_view line = trim(lines[at].text);
    if (const auto prompt = parse_prompt(line); prompt && !is_yaml_comment(lines, at)) {
      if (!prompt->host.empty()) shell_host = prompt->host;
      begin(ssh_target(prompt->command).value_or(shell_host));
    } else if (const auto host = host_heading(lines, at)) {
      begin(*host);
      at += 2;
    } else if (line.starts_with("```") || line.starts_with("~~~") ||
               (line.starts_with("==> ") && line.ends_with("<=="))) {
      begin(current.host);
    } else if (!is_rule(line)) {
      current.lines.push_back(lines[at]);
    }
  }
  begin({});
  return passages;
}

bool is_message(std::string_view line) {
  line = trim(line);
  return is_message_label(line.substr(0, line.find(':'))) || line.starts_with("src/") ||
         begins_with_any(line, {"pdsh@", "Failed to open", "Fatal error"}) || contains(line, "iberror:") ||
         line.ends_with("command not found") || line.ends_with("Permission denied");
}

}  // namespace sc::topo::readers
