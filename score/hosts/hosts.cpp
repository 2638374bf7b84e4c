#include "score/hosts/hosts.hpp"

#include <algorithm>
#include <map>

#include "libbase/text/address.hpp"
#include "libbase/text/encoding.hpp"
#include "libbase/text/hostlist.hpp"

namespace sc {
namespace {

constexpr std::uint32_t kMaxSlots = 65535;
// A hostfile may name a host once for each slot.
constexpr std::size_t kMaxMentions = 1'000'000;
constexpr std::ptrdiff_t kMaxLines = 2'000'000;
constexpr std::size_t kMaxLineBytes = kMiB;
// A line's settings are parsed again for each of its hosts, so they must be short.
constexpr std::size_t kMaxSettingBytes = 256;

// One place where a list or a file names a host, with the settings given there.
struct Mention {
  HostEntry entry;
  std::optional<std::uint32_t> slots, max_slots;
};

Result<> read_slots(std::string_view text, std::optional<std::uint32_t>& slots) {
  slots = parse_number<std::uint32_t>(text);
  if (slots && *slots <= kMaxSlots) return {};
  return fail(R"(has "{}" for a number of slots; write it like "n1:4" or "n1 slots=4")", printable(text, 60));
}

Result<> read_user(std::string_view text, std::string& user) {
  user = text;
  // Directory services put these characters into names. A leading "-" would be an option to ssh.
  if (is_host_name(replace_all(replace_all(replace_all(user, "@", "a"), "\\", "a"), "_", "a"))) return {};
  return fail(R"(has "{}" for a user's name)", printable(text, 60));
}

Result<> read_setting(std::string_view word, Mention& mention) {
  const auto equals = word.find('=');
  if (equals == std::string_view::npos) return read_slots(word, mention.slots);
  const std::string key = replace_all(to_lower(word.substr(0, equals)), "-", "_");
  const std::string_view value = word.substr(equals + 1);
  if (key == "slots" || key == "cpu" || key == "count") return read_slots(value, mention.slots);
  if (key == "max_slots" || key == "slots_max") return read_slots(value, mention.max_slots);
  if (key == "user" || key == "username" || key == "user_name") return read_user(value, mention.entry.user);
  if (key == "port") {
    mention.entry.ssh_port = parse_number<std::uint16_t>(value).value_or(0);
    if (mention.entry.ssh_port == 0) return fail("has a bad port; use a number from 1 to 65535");
    return {};
  }
  // These settings steer another launcher's binding and choice of network.
  const Words ignored{"ifhn", "binding", "sockets", "boards", "cores", "cores_per_socket", "sockets_per_board"};
  if (std::ranges::count(ignored, key) > 0) return {};
  return fail(R"(has the unknown setting "{}"; the usual one is slots=N)", printable(key, 60));
}

// Returns whether the word has an IPv6 address in brackets, as in "[fd00::2]:4". A range of names has no colon.
bool has_bracketed_address(std::string_view word) {
  const auto open = word.find('[');
  const auto close = word.find(']', open);
  if (close == std::string_view::npos) return false;
  const std::string inside(word.substr(open + 1, close - open - 1));
  return inside.find(':') != std::string::npos && Address{inside}.is_numeric();
}

// Returns the host, and then each of the settings that follow it after colons.
std::vector<std::string_view> split_host(std::string_view word) {
  if (Address{std::string(word)}.is_numeric()) return {word};
  if (!word.starts_with('[') || !has_bracketed_address(word)) return split(word, ':');
  const auto close = word.find(']');
  auto parts = split(word.substr(close), ':');
  if (parts.front() != "]") return {word};
  parts.front() = word.substr(1, close - 1);
  return parts;
}

// Expands a list into one word for each host. expand_hostlist() would take an IPv6 address in brackets for a
// range, so such items bypass it.
Result<Words> expand_mentions(std::string_view list) {
  if (list.find(':') == std::string_view::npos) return expand_hostlist(list);
  Words words;
  for (std::size_t start = 0, end = 0; start < list.size(); start = end + 1) {
    bool in_brackets = false;
    for (end = start; end < list.size() && (in_brackets || list[end] != ','); ++end)
      in_brackets = list[end] == '[' || (in_brackets && list[end] != ']');
    const std::string_view item = trim(list.substr(start, end - start));
    if (item.empty()) continue;
    const auto names = has_bracketed_address(item) ? Words{std::string(item)} : expand_hostlist(item);
    if (!names) return fail(names.error());
    words.insert(words.end(), names->begin(), names->end());
    if (words.size() > kMaxHosts) return fail("names more than {} hosts", kMaxHosts);
  }
  return words;
}

// Parses [USER@]HOST[:SLOTS][:KEY=VALUE], and the settings that follow on its line.
Result<Mention> read_mention(std::string_view word, const Words& settings) {
  Mention mention;
  Result<> outcome;
  if (const auto at = word.rfind('@'); at != std::string_view::npos) {
    outcome = read_user(word.substr(0, at), mention.entry.user);
    word.remove_prefix(at + 1);
  }
  const auto parts = split_host(word);
  mention.entry.host = parts.front();
  if (!is_host_name(mention.entry.node_name())) {
    return fail(R"(has "{}" for a host; use letters, digits, '.', '-' and '_')", printable(word, 60));
  }
  for (std::size_t i = 1; outcome && i < parts.size(); ++i) outcome = read_setting(parts[i], mention);
  for (std::size_t i = 0; outcome && i < settings.size(); ++i) outcome = read_setting(settings[i], mention);
  if (!mention.slots) mention.slots = mention.max_slots;
  return outcome.map([&] { return mention; });
}

class HostListBuilder {
 public:
  Result<> add(std::string_view list, const Words& settings) {
    const auto words = expand_mentions(list);
    if (!words) return fail(words.error());
    mentions_ += words->size();
    if (mentions_ > kMaxMentions) return fail("names hosts more than {} times in all", kMaxMentions);
    if (join(settings, " ").size() > kMaxSettingBytes)
      return fail("has over {} bytes of settings", kMaxSettingBytes);
    for (const auto& word : *words) {
      auto added = read_mention(word, settings).and_then([this](const Mention& one) { return add(one); });
      if (!added) return added;
    }
    return {};
  }

  Result<Hosts> finish() const {
    if (hosts_.empty()) return fail("names no host that has a slot");
    return hosts_;
  }

 private:
  Result<> add(const Mention& mention) {
    if (mention.slots == 0U) return {};
    const auto [known, is_new] = positions_.try_emplace(to_lower(mention.entry.host), hosts_.size());
    if (is_new) {
      if (hosts_.size() == kMaxHosts) return fail("names more than {} hosts", kMaxHosts);
      hosts_.emplace_back(mention.entry).slots = mention.slots.value_or(0);
      return {};
    }
    HostEntry& first = hosts_[known->second];
    if (first.user != mention.entry.user || first.ssh_port != mention.entry.ssh_port)
      return fail("names {} again, with another user or port; give each an alias in ~/.ssh/config", first.host);
    first.slots = std::min(std::max(first.slots, 1U) + mention.slots.value_or(1), kMaxSlots);
    return {};
  }

  Hosts hosts_;
  std::map<std::string, std::size_t> positions_;
  std::size_t mentions_ = 0;
};

// Splits a line at blanks. Blanks around "=", ":" and "," separate nothing, except after the "::" that may end
// an IPv6 address.
Words words_of(std::string_view line) {
  const std::string text = replace_all(replace_all(std::string(line), "\t", " "), "\u00a0", " ");
  const auto joins = [](char letter) { return letter == '=' || letter == ':' || letter == ','; };
  Words words;
  for (const auto word : split(text, ' ')) {
    if (word.empty()) continue;
    const bool continues = !words.empty() && (joins(word.front()) ||
                                              (joins(words.back().back()) && !words.back().ends_with("::")));
    if (!continues) words.emplace_back();
    words.back() += word;
  }
  return words;
}

}  // namespace

Result<Hosts> parse_host_list(std::string_view list) {
  HostListBuilder hosts;
  return hosts.add(list, {}).and_then([&] { return hosts.finish(); });
}

Result<Hosts> parse_hostfile(std::string_view bytes, const Path& file) {
  const auto text = decode_text(bytes);
  if (!text) return fail("{} {}", file.native(), text.error().message);
  if (std::ranges::count(*text, '\n') > kMaxLines)
    return fail("{} has more than {} lines", file.native(), kMaxLines);
  HostListBuilder hosts;
  for (std::size_t number = 0; const auto line : split(*text, '\n')) {
    ++number;
    if (line.size() > kMaxLineBytes)
      return fail("{}:{}: the line is longer than {}", file.native(), number, format_size(kMaxLineBytes));
    const Words words = words_of(line.substr(0, std::min(line.find('#'), line.find("//"))));
    if (words.empty()) continue;
    if (const auto added = hosts.add(words.front(), {words.begin() + 1, words.end()}); !added)
      return fail("{}:{}: `{}` {}", file.native(), number, printable(trim(line), 80), added.error().message);
  }
  return hosts.finish().map_error(
      [&](const Error& error) { return Error{fmt::format("{} {}", file.native(), error.message)}; });
}

Result<Hosts> read_hosts(const HostOptions& options) {
  if (options.list && options.file) return fail("-H cannot go with --hostfile; give one of them");
  if (options.file) {
    return read_file(*options.file).and_then([&](const std::string& bytes) {
      return parse_hostfile(bytes, *options.file);
    });
  }
  if (!options.list) return {};
  return parse_host_list(*options.list).map_error([&](const Error& error) {
    return Error{fmt::format(R"(-H "{}" {})", printable(*options.list, 80), error.message)};
  });
}

}  // namespace sc
