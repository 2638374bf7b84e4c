// What some folders hold, as far as stat tells.
#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace sc {

using FileId = std::pair<std::uint64_t, std::uint64_t>;  // The device and the inode.

// Two states are equal only if nothing has written to the file in between. A folder has only its mode.
struct FileState {
  std::uint32_t mode = 0;
  std::uint64_t size = 0;
  std::int64_t modified = 0;  // These two are in nanoseconds since 1970.
  std::int64_t changed = 0;
  FileId id;

  bool operator==(const FileState&) const = default;
  bool is_file() const { return S_ISREG(mode); }
  bool is_folder() const { return S_ISDIR(mode); }
};

// Each path starts with the index of its folder, as in "0/step-5/model.pt". A folder sorts before all that it
// holds.
using Listing = std::map<std::string, FileState>;

inline std::string_view parent_of(std::string_view path) { return path.substr(0, path.rfind('/')); }
inline std::string_view name_of_file(std::string_view path) { return path.substr(path.rfind('/') + 1); }
// Returns the path without the index of its folder.
inline std::string_view inner_path(std::string_view path) { return path.substr(path.find('/') + 1); }

}  // namespace sc
