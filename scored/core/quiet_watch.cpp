#include "scored/core/quiet_watch.hpp"

#include <algorithm>

#include "libbase/text/text.hpp"

namespace sc {
namespace {

// A file is taken for a log by its behaviour once it has grown this often without a rest, for this long.
constexpr unsigned kLogGrowths = 5;
constexpr Duration kLogTime = 5s;
// A file that stays open and hardly grows needs longer, since it may be a save that has stalled.
constexpr Duration kIdleLogTime = 20s;

bool ends_in(std::string_view name, std::initializer_list<std::string_view> endings) {
  return std::ranges::any_of(endings, [&](std::string_view ending) { return name.ends_with(ending); });
}

bool is_named_as_log(std::string_view name) {
  return ends_in(name, {".log", ".lock", ".pid", ".wandb"}) || name.find(".tfevents.") != std::string::npos;
}

// These names count only for a file with lines, since a.out and log_probs.pt are no logs.
bool hints_at_log(const std::string& name) {
  if (ends_in(name, {".out", ".err"})) return true;
  const bool may_be_text = name.ends_with(".txt") || name.find('.') == std::string::npos;
  const std::string spaced = replace_all(replace_all(name, "_", "."), "-", ".");
  return may_be_text && std::ranges::any_of(split(spaced, '.'), [](std::string_view word) {
           return word == "log" || word == "logs" || word == "stdout" || word == "stderr";
         });
}

}  // namespace

FileRole QuietWatch::judge(const std::string& path, const Activity& activity, const HasLines& has_lines) {
  const std::string name = to_lower(name_of_file(path));
  if (is_named_as_log(name)) return FileRole::kLog;
  if (activity.is_appended || hints_at_log(name)) return has_lines(path) ? FileRole::kLog : FileRole::kData;
  const bool is_table = ends_in(name, {".csv", ".tsv", ".jsonl"});
  const Duration needed = is_table || activity.growths >= kLogGrowths ? kLogTime : kIdleLogTime;
  if (activity.last - activity.since < needed || !has_lines(path)) return FileRole::kData;
  return is_table ? FileRole::kLog : FileRole::kUnsure;
}

void QuietWatch::take(Listing listing, const OpenFiles& open, const HasLines& has_lines, TimePoint now) {
  is_settled_ = true;
  has_open_data_ = false;
  for (const auto& [path, state] : listing) take_entry(path, state, open, has_lines, now);
  for (const auto& entry : listing_) {
    if (listing.contains(entry.first)) continue;
    active_.erase(entry.first);
    disturb(entry.first, true, now);
  }
  listing_ = std::move(listing);
  // A generation needs a little more than the quiet time, since the watcher has to hear of it first.
  if (now - disturbed_at_ > kQuietTime + (kQuietTime / 4)) restless_since_ = kNever;
}

void QuietWatch::take_entry(const std::string& path, const FileState& state, const OpenFiles& open,
                            const HasLines& has_lines, TimePoint now) {
  const auto before = listing_.find(path);
  const bool has_changed = before == listing_.end() || before->second != state;
  if (!state.is_file()) {
    if (has_changed) disturb(path, true, now);
    return;
  }

  const auto known = active_.find(path);
  if (!has_changed && !open.written.contains(state.id)) {
    if (known == active_.end() || known->second.role == FileRole::kLog) return;
    if (now - known->second.last < kQuietTime) return;
    // A file that was left out has come to rest, and belongs in the next generation.
    if (known->second.role == FileRole::kUnsure) disturb(path, true, now);
    active_.erase(known);
    return;
  }

  const bool has_grown =
      before != listing_.end() && before->second.id == state.id && before->second.size < state.size;
  const bool starts_afresh = known == active_.end() || (has_changed && !has_grown);
  Activity& activity = active_[path];
  if (starts_afresh) activity = {.since = now};
  activity.last = now;
  if (has_grown) ++activity.growths;
  if (open.appended.contains(state.id)) activity.is_appended = true;
  // An unchanged log is not read again.
  if (has_changed || activity.role == FileRole::kData) activity.role = judge(path, activity, has_lines);

  if (activity.role == FileRole::kLog && has_changed) ++log_epoch_;
  if (activity.role != FileRole::kData) return;
  if (open.written.contains(state.id)) has_open_data_ = true;
  disturb(path, has_changed, now);
}

void QuietWatch::disturb(const std::string& path, bool is_change, TimePoint now) {
  is_settled_ = false;
  disturber_ = path;
  disturbed_at_ = now;
  restless_since_ = std::min(restless_since_, now);
  if (!is_change) return;
  ++epoch_;
  changed_at_ = now;
}

std::map<std::string, FileRole> QuietWatch::roles() const {
  std::map<std::string, FileRole> roles;
  for (const auto& [path, activity] : active_) {
    if (activity.role != FileRole::kData) roles[path] = activity.role;
  }
  return roles;
}

bool QuietWatch::has_unsure_files() const {
  return std::ranges::any_of(active_, [](const auto& entry) { return entry.second.role == FileRole::kUnsure; });
}

std::optional<std::string> QuietWatch::restless_path(TimePoint now) const {
  if (restless_since_ == kNever || now - restless_since_ < kRestlessLimit) return {};
  return disturber_;
}

}  // namespace sc
