#include "libbase/text/hostlist.hpp"

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <utility>

namespace sc {
namespace {

constexpr std::string_view kDigits = "0123456789";
constexpr std::size_t kMaxNameBytes = 300;

std::string padded(std::uint64_t number, std::size_t width) { return fmt::format("{:0{}}", number, width); }

struct Range {
  std::uint32_t first, last;
  std::size_t width;
};

// One entry of a host list, such as "r[1-2]n[1-4]". It is measured before any name is built, because a short
// pattern can stand for a great deal of text.
struct Pattern {
  struct Part {
    std::vector<Range> ranges;
    std::string text;  // The text that follows the number.
  };

  std::string head;
  std::vector<Part> parts;
  std::uint64_t count = 1;
  std::size_t longest = 0;

  void add_text(std::string_view text) {
    std::string& last_text = parts.empty() ? head : parts.back().text;
    last_text += text;
    longest += text.size();
  }
};

// Adds the ranges that `text`, the inside of one pair of brackets, lists.
Result<> add_ranges(std::string_view text, Pattern& pattern) {
  std::vector<Range> ranges;
  std::uint64_t count = 0;
  std::size_t longest = 0;
  for (const auto range : split(text, ',')) {
    const auto ends = split(range, '-');
    const auto first = parse_number<std::uint32_t>(trim(ends.front()));
    const auto last = parse_number<std::uint32_t>(trim(ends.back()));
    if (!first || !last || ends.size() > 2 || *last < *first) {
      return fail("has a bad range [{}]; write it like [1-4,7]", printable(range, 60));
    }
    count += std::uint64_t{*last} - *first + 1;
    if (count * pattern.count > kMaxHosts) return fail("names more than {} hosts", kMaxHosts);
    ranges.push_back({*first, *last, trim(ends.front()).size()});
    longest = std::max(longest, padded(*last, ranges.back().width).size());
  }
  if (count == 1) {
    pattern.add_text(padded(ranges.front().first, ranges.front().width));
    return {};
  }
  pattern.parts.push_back({std::move(ranges), {}});
  pattern.count *= count;
  pattern.longest += longest;
  return {};
}

// Takes one pattern, up to a separator outside brackets, from the front of `list`.
Result<Pattern> take_pattern(std::string_view& list) {
  for (Pattern pattern;;) {
    const auto stop = std::min(list.find_first_of("[], \t\r\n"), list.size());
    pattern.add_text(list.substr(0, stop));
    list.remove_prefix(stop);
    if (pattern.longest > kMaxNameBytes) return fail("has a name of more than {} characters", kMaxNameBytes);
    if (list.starts_with(']')) return fail("has a ] with no [ before it");
    if (!list.starts_with('[')) return pattern;
    const auto close = list.find(']');
    if (close == std::string_view::npos) return fail("has a [ with no ] after it");
    if (const auto added = add_ranges(list.substr(1, close - 1), pattern); !added) return fail(added.error());
    list.remove_prefix(close + 1);
  }
}

Words names_of(const Pattern& pattern) {
  Words names{pattern.head};
  for (const auto& [ranges, text] : pattern.parts) {
    Words longer;
    for (const std::string& start : names) {
      for (const Range& range : ranges) {
        for (std::uint64_t n = range.first; n <= range.last; ++n)
          longer.push_back(fmt::format("{}{:0{}}{}", start, n, range.width, text));
      }
    }
    names = std::move(longer);
  }
  return names;
}

// A name, split into its last number and the text before and after that.
struct Numbered {
  std::string_view prefix, digits, suffix;
};

Numbered split_number(std::string_view name) {
  const auto last = name.find_last_of(kDigits);
  if (last == std::string_view::npos) return {name, {}, {}};
  const auto first = name.find_last_not_of(kDigits, last) + 1;  // npos + 1 wraps around to 0.
  const auto digits = name.substr(first, last + 1 - first);
  if (!parse_number<std::uint32_t>(digits)) return {name, {}, {}};
  return {name.substr(0, first), digits, name.substr(last + 1)};
}

std::string fold_numbers(const std::vector<std::string_view>& numbers) {
  Words ranges;
  for (std::size_t first = 0; first < numbers.size();) {
    const std::uint64_t start = parse_number<std::uint32_t>(numbers[first]).value_or(0);
    std::size_t count = 1;
    while (first + count < numbers.size() &&
           numbers[first + count] == padded(start + count, numbers[first].size())) {
      ++count;
    }
    ranges.emplace_back(numbers[first]);
    if (count > 1) ranges.back() += fmt::format("-{}", numbers[first + count - 1]);
    first += count;
  }
  return join(ranges, ",");
}

}  // namespace

Result<Words> expand_hostlist(std::string_view list) {
  Words hosts;
  while (!list.empty()) {
    const auto pattern = take_pattern(list);
    if (!pattern) return fail(pattern.error());
    if (pattern->longest > 0) {
      if (hosts.size() + pattern->count > kMaxHosts) return fail("names more than {} hosts", kMaxHosts);
      std::ranges::move(names_of(*pattern), std::back_inserter(hosts));
    }
    if (!list.empty()) list.remove_prefix(1);
  }
  if (hosts.empty()) return fail("names no host");
  return hosts;
}

std::string fold_hostlist(const Words& names) {
  Words groups;
  for (std::size_t at = 0; at < names.size();) {
    const Numbered head = split_number(names[at]);
    std::vector<std::string_view> numbers{head.digits};
    while (!head.digits.empty() && at + numbers.size() < names.size()) {
      const Numbered next = split_number(names[at + numbers.size()]);
      if (next.digits.empty() || next.prefix != head.prefix || next.suffix != head.suffix) break;
      numbers.push_back(next.digits);
    }
    groups.push_back(numbers.size() == 1
                         ? names[at]
                         : fmt::format("{}[{}]{}", head.prefix, fold_numbers(numbers), head.suffix));
    at += numbers.size();
  }
  return join(groups, ",");
}

}  // namespace sc
