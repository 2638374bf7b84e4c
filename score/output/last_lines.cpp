#include "score/output/last_lines.hpp"

#include "libbase/text/units.hpp"

namespace sc {
namespace {

constexpr std::size_t kLongestKeptLine = kMiB;

// Drops what a carriage return has overwritten. One with nothing after it has overwritten nothing yet.
void keep_last_state(std::string& line) {
  const std::size_t last_visible = line.find_last_not_of("\r\n");
  const std::size_t carriage_return =
      last_visible == std::string::npos ? last_visible : line.rfind('\r', last_visible);
  if (carriage_return != std::string::npos) line.erase(0, carriage_return + 1);
}

}  // namespace

OutputLine& LastLines::open_line(const OutputRecord& record) {
  const Writer writer{record.rank, record.is_error};
  if (const auto open = open_.find(writer); open != open_.end() && open->second >= dropped_)
    return lines_[open->second - dropped_];
  open_[writer] = dropped_ + lines_.size();
  return lines_.emplace_back(OutputLine{record.rank, record.is_error, record.time, {}});
}

void LastLines::add(const OutputRecord& record) {
  for (std::string_view rest = record.text; !rest.empty();) {
    const std::string_view part = rest.substr(0, std::min(rest.find('\n'), rest.size() - 1) + 1);
    rest.remove_prefix(part.size());
    std::string& text = open_line(record).text;
    text += part;
    keep_last_state(text);
    text.erase(0, text.size() - std::min(text.size(), kLongestKeptLine));
    if (part.ends_with('\n')) open_.erase({record.rank, record.is_error});
    if (lines_.size() > most_) {
      lines_.pop_front();
      ++dropped_;
    }
  }
}

}  // namespace sc
