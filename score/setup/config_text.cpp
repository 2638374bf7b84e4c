#include "score/setup/config_text.hpp"

#include <set>

#include <toml++/toml.h>

#include "score/remote/members.hpp"

namespace sc {
namespace {

using Lines = std::vector<std::string_view>;

std::optional<toml::table> parse_document(std::string_view text) try {
  return toml::parse(text);
} catch (const toml::parse_error&) {
  return {};
}

std::optional<toml::table> settings_beside_watchers(std::string_view text) {
  auto document = parse_document(text);
  if (!document) return {};
  document->erase("watcher");
  if (toml::table* watch = document->get_as<toml::table>("watch")) {
    watch->erase("address");
    if (watch->empty()) document->erase("watch");
  }
  return document;
}

std::size_t first_line_of(const toml::node& node) { return node.source().begin.line - 1; }

std::set<std::size_t> lines_of_watchers(const toml::table& document) {
  std::set<std::size_t> lines;
  const auto add = [&](const toml::node& value) {
    for (std::size_t line = first_line_of(value); line < value.source().end.line; ++line) lines.insert(line);
  };
  if (const toml::node* address = document["watch"]["address"].node()) add(*address);
  for (std::size_t index = 0; document["watcher"][index].is_table(); ++index) {
    const toml::table& section = *document["watcher"][index].as_table();
    lines.insert(first_line_of(section));
    for (const auto& [key, value] : section) add(value);
  }
  return lines;
}

// Returns the line before which a new section can go: that of the old watchers, or else that of the first node.
std::size_t place_for_sections(const toml::table& document, const Lines& lines) {
  if (const toml::node* old = document["watcher"][0].node()) return first_line_of(*old);
  const toml::node* node = document["node"][0].node();
  if (node == nullptr || !trim(lines.at(first_line_of(*node))).starts_with("[[")) return lines.size() - 1;
  std::size_t line = first_line_of(*node);
  // The comment above a section belongs to it.
  while (line > 0 && trim(lines[line - 1]).starts_with('#')) --line;
  return line;
}

std::string address_line(const WatcherConfig& watcher) {
  Words addresses;
  for (const Address& address : watcher.addresses) addresses.push_back(address.text());
  return fmt::format("address = {}\n", toml_list(addresses));
}

// Returns the new lines, and the number of the old line before which they go.
std::pair<std::string, std::size_t> new_lines(const toml::table& document, const Lines& lines,
                                              const std::vector<WatcherConfig>& watchers, bool as_address) {
  const toml::node* watch = document.get("watch");
  if (as_address && watch != nullptr) {
    const toml::node* old = document["watch"]["address"].node();
    return {address_line(watchers.front()), old != nullptr ? first_line_of(*old) : first_line_of(*watch) + 1};
  }
  std::string text;
  for (const WatcherConfig& watcher : watchers) {
    text += as_address ? "[watch]\n" : fmt::format("[[watcher]]\nname = \"{}\"\n", watcher.name);
    text += address_line(watcher) + '\n';
  }
  return {text, place_for_sections(document, lines)};
}

}  // namespace

Result<std::string> with_watchers(std::string_view text, const std::vector<WatcherConfig>& watchers,
                                  bool as_address) {
  const std::string whole = fmt::format("{}{}", text, text.ends_with('\n') ? "" : "\n");
  const toml::table document = parse_document(whole).value_or(toml::table());
  const Lines lines = split(whole, '\n');
  const std::set<std::size_t> old_lines = lines_of_watchers(document);
  const auto [added, place] = new_lines(document, lines, watchers, as_address);
  std::string result;
  for (std::size_t number = 0; number < lines.size(); ++number) {
    if (number == place) result += added;
    std::string_view line = lines[number];
    // No name or address holds a '#', so what follows one is a comment.
    if (old_lines.contains(number)) line.remove_prefix(std::min(line.find('#'), line.size()));
    const bool would_double_a_gap = old_lines.contains(number - 1) && result.ends_with("\n\n");
    if (line.empty() && (old_lines.contains(number) || would_double_a_gap || number + 1 == lines.size()))
      continue;
    result += fmt::format("{}\n", line);
  }
  if (differ_only_in_watchers(whole, result)) return result;
  return fail(
      "cannot edit the watchers without touching other settings; write `address` on a line of its own under "
      "[watch], or give each watcher a [[watcher]] section");
}

bool differ_only_in_watchers(std::string_view one, std::string_view other) {
  const auto settings = settings_beside_watchers(one);
  return settings && settings == settings_beside_watchers(other);
}

}  // namespace sc
