#include "libtopo/readers/terminal.hpp"

#include <utf8proc.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <utility>

#include "libbase/text/address.hpp"
#include "libtopo/readers/prompt.hpp"
#include "libtopo/readers/scanner.hpp"

namespace sc::topo::readers {
namespace {

constexpr std::size_t kTabStop = 8;

// Returns the length of the escape sequence that `text` begins with.
std::size_t escape_length(std::string_view text) {
  const bool is_title = text.starts_with("\x1b]");
  if (!is_title && !text.starts_with("\x1b[") && !text.starts_with("\x1b(")) return 1;
  for (std::size_t at = 2; at < text.size(); ++at) {
    if (text[at] == '\n') return at;
    if (is_title ? text[at] == '\a' || text.substr(at - 1, 2) == "\x1b\\" : text[at] >= '@') return at + 1;
  }
  return text.size();
}

// Replaces the characters that look like ASCII ones by those, and drops the invisible ones.
std::string lump_to_ascii(std::string_view text) {
  utf8proc_uint8_t* mapped = nullptr;
  const auto length = utf8proc_map(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text),
                                   &mapped, static_cast<utf8proc_option_t>(UTF8PROC_LUMP | UTF8PROC_IGNORE));
  const std::unique_ptr<utf8proc_uint8_t, decltype(&free)> owner(mapped, free);
  return length < 0 ? std::string(text) : std::string(mapped, mapped + length);
}

std::vector<Line> split_lines(std::string_view text) {
  std::vector<Line> lines;
  for (std::size_t number = 1; !text.empty(); ++number) {
    const std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    if (!trim(line).empty()) lines.push_back({number, line});
  }
  return lines;
}

// Splits a line from pdsh or clush, such as "node1: CA 'mlx5_0'", into "node1" and the rest.
std::pair<std::string_view, std::string_view> split_label(std::string_view line) {
  const std::string_view word = Scanner(line).word();
  const std::string_view label = word.substr(0, word.size() - 1);
  if (!word.ends_with(':') || !is_host_name(label) || label == "CA" || is_message_label(label))
    return {{}, line};
  return {label, line.substr(line.find(':') + 1)};
}

// Moves each labelled line into a passage of its host, and adds the other lines as one more passage. Many lines
// look labelled, so a label counts only if a tool's output follows it somewhere.
void add_by_host(Passage whole, std::vector<Passage>& passages) {
  std::map<std::string_view, std::size_t> places;
  for (const Line& line : whole.lines) {
    const auto [label, rest] = split_label(line.text);
    if (label.empty() || (format_claiming(trim(rest)) == nullptr && !opens_netplan(rest))) continue;
    const bool is_new = places.try_emplace(label, passages.size()).second;
    if (is_new) passages.push_back({label, {}});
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

// Tells a comment in netplan from a command after root's prompt, since both begin with "#".
bool is_yaml_comment(const std::vector<Line>& lines, std::size_t at) {
  if (!trim(split_label(lines[at].text).second).starts_with('#') || at + 1 == lines.size()) return false;
  const std::string_view next = split_label(lines[at + 1].text).second;
  return (lines[at + 1].text.starts_with("  ") || next.starts_with("  ")) &&
         format_claiming(trim(next)) == nullptr;
}

bool is_rule(std::string_view line) {
  line = trim(line);
  return line.size() >= 3 && line.find_first_not_of("-=") == std::string_view::npos;
}

// Finds a host's name between two rules, as dshbak and `clush -b` print it.
std::optional<std::string_view> host_heading(const std::vector<Line>& lines, std::size_t at) {
  if (at + 2 >= lines.size() || !is_rule(lines[at].text) || !is_rule(lines[at + 2].text)) return {};
  Scanner scan(lines[at + 1].text);
  const std::string_view name = scan.word();
  return scan.rest().empty() || scan.skip("(") ? std::optional(name) : std::nullopt;
}

}  // namespace

std::string plain_text(std::string_view text) {
  const auto is_ascii = [](char letter) { return static_cast<unsigned char>(letter) < 0x80; };
  std::string plain;
  plain.reserve(text.size());
  std::size_t line_start = 0;
  while (!text.empty()) {
    const char letter = text.front();
    std::size_t length = 1;
    if (letter == '\n') {
      plain += letter;
      line_start = plain.size();
    } else if (letter == '\t') {
      plain.append(kTabStop - (plain.size() - line_start) % kTabStop, ' ');
    } else if (letter == '\x1b') {
      length = escape_length(text);
    } else if (!is_ascii(letter)) {
      length = static_cast<std::size_t>(std::ranges::find_if(text, is_ascii) - text.begin());
      plain += lump_to_ascii(text.substr(0, length));
    } else if (letter != '\a' && letter != '\f' && letter != '\x1a') {  // Windows may end a file with 0x1a.
      plain += letter;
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
