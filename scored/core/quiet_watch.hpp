// Decides from one look after another whether a job's kept folders are quiet.
//
// A file is data unless there is evidence that it is a log. Data that changes, or is open for writing, holds a
// generation back, because it may be half a checkpoint. A log never does, since any beginning of it is of use.
#pragma once

#include <functional>
#include <optional>
#include <set>

#include "libbase/time/time.hpp"
#include "libcopy/listing.hpp"

namespace sc {

// A folder that has been still for this long is between two saves, and not between two files of one.
inline constexpr Duration kQuietTime = 1s;
inline constexpr Duration kRestlessLimit = 30s;

struct OpenFiles {
  std::set<FileId> written;
  std::set<FileId> appended;  // These are among the written ones.
};

enum class FileRole : std::uint8_t {
  kData,
  kLog,
  // It behaves like a log, but could be a slow save. It holds nothing back, and is left out while it is
  // written.
  kUnsure,
};

class QuietWatch {
 public:
  // Returns whether the file is empty, or has lines of text.
  using HasLines = std::function<bool(const std::string& path)>;

  void take(Listing listing, const OpenFiles& open, const HasLines& has_lines, TimePoint now);

  const Listing& listing() const { return listing_; }
  // Returns the roles of the files that are not data.
  std::map<std::string, FileRole> roles() const;
  // These grow with each look that finds a change: in the data, and in the logs.
  std::uint64_t epoch() const { return epoch_; }
  std::uint64_t log_epoch() const { return log_epoch_; }
  // Returns whether the last look found no data changed, and none open for writing.
  bool is_settled() const { return is_settled_; }
  bool has_open_data() const { return has_open_data_; }
  bool has_unsure_files() const;
  TimePoint changed_at() const { return changed_at_; }
  // Returns the path that last disturbed the folders, if they have not been quiet for kRestlessLimit.
  std::optional<std::string> restless_path(TimePoint now) const;

 private:
  // What is known of a file that is being written, or is a log.
  struct Activity {
    FileRole role = FileRole::kData;
    TimePoint since;  // It has only grown, or stayed open, since then.
    TimePoint last;
    unsigned growths = 0;
    bool is_appended = false;
  };

  void take_entry(const std::string& path, const FileState& state, const OpenFiles& open,
                  const HasLines& has_lines, TimePoint now);
  void disturb(const std::string& path, bool is_change, TimePoint now);
  static FileRole judge(const std::string& path, const Activity& activity, const HasLines& has_lines);

  Listing listing_;
  std::map<std::string, Activity> active_;
  std::uint64_t epoch_ = 1;
  std::uint64_t log_epoch_ = 1;
  bool is_settled_ = false;
  bool has_open_data_ = false;
  TimePoint changed_at_;
  TimePoint disturbed_at_;
  TimePoint restless_since_ = kNever;
  std::string disturber_;
};

}  // namespace sc
