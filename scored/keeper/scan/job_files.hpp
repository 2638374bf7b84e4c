// Finds and reads the files that a job's command happens to name, which may be of any kind and size.
#pragma once

#include <fcntl.h>

#include <algorithm>

#include "libbase/os/files.hpp"

namespace sc {

inline bool is_file(const Path& path) {
  std::error_code none;
  return std::filesystem::is_regular_file(path, none);
}

// Opens a regular file. A device or a pipe is left alone, because even opening one can have effects.
inline Fd open_regular(const Path& path) {
  return is_file(path) ? open_file(path, O_RDONLY | O_NONBLOCK | O_NOCTTY).value_or(Fd()) : Fd();
}

// Returns up to `max_bytes` from the start of a regular file, or an empty string if it cannot be read.
inline std::string read_start(const Path& path, std::size_t max_bytes) {
  std::string text(max_bytes, '\0');
  const ssize_t count = read(open_regular(path).get(), text.data(), text.size());
  text.resize(static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
  return text;
}

// Returns the path of `name` in the first of `folders` that has it, or an empty path. A relative folder starts
// at `directory`.
inline Path find_in(const Path& directory, const Words& folders, const Path& name) {
  // access() would ask as root, rather than as the user whose file permissions this thread has taken.
  std::error_code none;
  for (const auto& folder : folders) {
    if (Path path = directory / folder / name; std::filesystem::exists(path, none)) return path;
  }
  return {};
}

inline Path real_path(const Path& path) {
  std::error_code none;
  return std::filesystem::canonical(path, none);
}

}  // namespace sc
