#include "scored/keeper/output/output_end.hpp"

namespace sc {
namespace {

// Lines that are written within this time are sent together, except for the first KiB of an attached job.
constexpr Duration kGatherTime = 50ms;

// Returns the end of a long text, from the start of a line if it has one.
std::string_view end_of_text(std::string_view text, std::size_t most) {
  if (text.size() <= most) return text;
  text.remove_prefix(text.size() - most);
  const std::size_t line_end = text.find_first_of("\r\n");
  return line_end < text.size() - 1 ? text.substr(line_end + 1) : text;
}

}  // namespace

void OutputEnd::append(std::string_view records, TimePoint now) {
  if (is_attached_ && end_ <= kMaxWholeOutputBytes) due_at_ = std::min(due_at_, now);
  end_ += records.size();
  due_at_ = std::min(due_at_, std::max(now + kGatherTime, not_before_));
  while (!records.empty()) {
    const std::string_view frame = records.substr(kFrameHeaderBytes, read_u32(records));
    records.remove_prefix(kFrameHeaderBytes + frame.size());
    OutputRecord record = parse_record(frame).value_or(OutputRecord());
    const std::size_t whole = record.text.size();
    record.text = end_of_text(record.text, kBytes / 2);
    // What came before a cut is dropped, so that no gap hides among the lines.
    if (record.text.size() < whole) {
      records_.clear();
      bytes_ = 0;
    }
    append_record(records_.emplace_back(), record);
    for (bytes_ += records_.back().size(); bytes_ > kBytes; records_.pop_front())
      bytes_ -= records_.front().size();
  }
}

std::optional<pb::LastRecords> OutputEnd::take(TimePoint now) {
  if (now < due_at_) return {};
  due_at_ = kNever;
  not_before_ = now + pause_;
  pb::LastRecords last;
  for (const std::string& record : records_) last.mutable_records()->append(record);
  last.set_end(end_);
  last.set_is_all(bytes_ == end_);
  return last;
}

std::optional<pb::LastRecords> OutputEnd::take_whole() {
  if (!is_attached_ || end_ > kMaxWholeOutputBytes) return {};
  due_at_ = TimePoint();
  auto whole = take(due_at_);
  if (whole) whole->set_is_whole(whole->is_all());
  return whole;
}

}  // namespace sc
