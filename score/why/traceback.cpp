#include "score/why/traceback.hpp"

#include <algorithm>
#include <array>
#include <ranges>
#include <span>

namespace sc {
namespace {

// A traceback that is followed by more ordinary lines than this was handled, and the program went on.
constexpr std::size_t kMaxLinesAfter = 40;

// These begin a report of Python, the C++ runtime, Open MPI, AddressSanitizer, Rust and Java.
constexpr auto kOpenings = std::to_array<std::string_view>(
    {"Traceback (most recent call last)", "Fatal Python error:", "terminate called ",
     "*** Process received signal ***", "ERROR: AddressSanitizer", " panicked at ", "Exception in thread \""});
// Python puts these between an exception and the one that led to it.
constexpr auto kLinks = std::to_array<std::string_view>(
    {"During handling of the above exception", "The above exception was the direct cause"});
// These begin a traceback inside another: a data loader's worker's, or that of a member of an exception group.
constexpr auto kInnerOpenings = std::to_array<std::string_view>({"Original Traceback", "  | Traceback"});
// Gloo, NCCL, PyTorch's store and the kernel say these when a peer has gone.
constexpr auto kPeerErrors = std::to_array<std::string_view>(
    {"Connection closed by peer", "Connection reset by peer", "Broken pipe", "ncclRemoteError",
     "remote process exited", "Connection was likely closed", "Socket closed"});

bool has_any(std::string_view line, std::span<const std::string_view> parts) {
  return std::ranges::any_of(
      parts, [line](std::string_view part) { return line.find(part) != std::string_view::npos; });
}

// PyTorch 2 puts "[rank3]: " before each line of a traceback.
std::string_view without_rank(std::string_view line) {
  const std::size_t end = line.find("]:");
  if (!line.starts_with("[rank") || end == std::string_view::npos) return line;
  return line.substr(std::min(end + 3, line.size()));
}

// Returns the line at which the last traceback begins, or the number of lines if there is none.
std::size_t find_beginning(const Words& lines) {
  std::size_t beginning = lines.size();
  std::size_t ordinary = 0;
  bool wants_opening = true;
  for (std::size_t index = lines.size(); index-- > 0 && ordinary <= kMaxLinesAfter;) {
    const std::string_view line = without_rank(lines[index]);
    if (trim(line).empty()) continue;
    if (!wants_opening && !has_any(line, kLinks)) break;
    wants_opening = true;
    if (has_any(line, kOpenings)) {
      beginning = index;
      ordinary = 0;
      wants_opening = has_any(line, kInnerOpenings);
    } else if (!line.starts_with(' ') && !line.starts_with('\t') && !line.starts_with("frame #")) {
      ++ordinary;
    }
  }
  return beginning;
}

Traceback find_in_stream(const std::deque<OutputLine>& all, bool is_error) {
  Words lines;
  std::vector<WallTime> times;
  for (const OutputLine& line : all) {
    if (line.is_error != is_error) continue;
    lines.push_back(plain_text(line));
    times.push_back(line.time);
  }
  const std::size_t beginning = find_beginning(lines);
  if (beginning == lines.size()) return {};
  return {{lines.begin() + static_cast<std::ptrdiff_t>(beginning), lines.end()}, times[beginning]};
}

}  // namespace

// Only the first exception counts. A rank may well lose a connection while it handles a fault of its own.
bool Traceback::blames_a_peer() const {
  const auto first_end =
      std::ranges::find_if(lines, [](const std::string& line) { return has_any(line, kLinks); });
  return std::any_of(lines.begin(), first_end,
                     [](const std::string& line) { return has_any(line, kPeerErrors); });
}

// Some programs colour their output even in a pipe, and the report would spell the codes out.
std::string plain_text(const OutputLine& line) {
  std::string_view text = line.text;
  text = text.substr(0, text.find_last_not_of("\r\n") + 1);
  std::string plain;
  for (auto start = text.find("\x1b["); start != std::string_view::npos; start = text.find("\x1b[")) {
    const auto end = text.find_first_not_of("0123456789;", start + 2);
    const bool is_colour = end != std::string_view::npos && text[end] == 'm';
    plain += text.substr(0, is_colour ? start : start + 2);
    text.remove_prefix(is_colour ? end + 1 : start + 2);
  }
  return plain.append(text);
}

// The streams are searched apart, because a program's buffered output often comes out after its traceback.
Traceback find_traceback(const std::deque<OutputLine>& lines) {
  Traceback found = find_in_stream(lines, true);
  return found.lines.empty() ? find_in_stream(lines, false) : found;
}

}  // namespace sc
