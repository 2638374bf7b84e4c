#include "scored/copier/open_files.hpp"

#include <fcntl.h>
#include <sys/sysmacros.h>

#include <algorithm>

#include "libbase/os/process_tree.hpp"

namespace sc {
namespace {

template <typename Number>
Number read_number(std::string_view text, int base) {
  Number number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number, base);
  return number;
}

bool is_appending(const Path& process, const std::string& descriptor) {
  constexpr std::string_view kLabel = "flags:\t";
  const std::string info = read_file(process / "fdinfo" / descriptor).value_or("");
  const auto at = info.find(kLabel);
  return at != std::string::npos && (read_number<int>(info.substr(at + kLabel.size()), 8) & O_APPEND) != 0;
}

void add_descriptors(const Path& process, OpenFiles& open) {
  for (const std::string& descriptor : list_folder(process / "fd")) {
    const Path link = process / "fd" / descriptor;
    // The link's own mode says how the file was opened.
    struct stat how{};
    if (lstat(link.c_str(), &how) != 0 || (how.st_mode & S_IWUSR) == 0) continue;
    // The file may be on a network disk that hangs, and is none of our business.
    struct statx file{};
    if (statx(AT_FDCWD, link.c_str(), AT_STATX_DONT_SYNC, STATX_TYPE | STATX_INO, &file) != 0) continue;
    if (!S_ISREG(file.stx_mode)) continue;
    const FileId id{makedev(file.stx_dev_major, file.stx_dev_minor), file.stx_ino};
    open.written.insert(id);
    if (is_appending(process, descriptor)) open.appended.insert(id);
  }
}

// A program can write through a mapping after it has closed the file. A line of `maps` has the fields
// "RANGE rw-s OFFSET MAJOR:MINOR INODE PATH".
void add_mappings(const Path& process, OpenFiles& open) {
  for (const std::string maps = read_file(process / "maps").value_or(""); const auto line : split(maps, '\n')) {
    if (line.find(" rw-s ") == std::string_view::npos) continue;
    const auto fields = split(line, ' ');
    if (fields.size() < 5) continue;
    const auto device = split(fields[3], ':');
    open.written.emplace(
        makedev(read_number<unsigned>(device.front(), 16), read_number<unsigned>(device.back(), 16)),
        read_number<std::uint64_t>(fields[4], 10));
  }
}

}  // namespace

OpenFiles find_open_files() {
  OpenFiles open;
  for (const pid_t pid : all_processes()) {
    const Path process = fmt::format("/proc/{}", pid);
    add_descriptors(process, open);
    add_mappings(process, open);
  }
  return open;
}

bool has_lines(FileTree& tree, const std::string& path) {
  constexpr off_t kSampleBytes = 4096;
  const auto file = tree.open(path);
  if (!file) return false;
  std::string sample;
  for (const off_t offset : {off_t{0}, std::max<off_t>(lseek(file->get(), 0, SEEK_END) - kSampleBytes, 0)}) {
    std::string piece(kSampleBytes, '\0');
    const ssize_t count = pread(file->get(), piece.data(), piece.size(), offset);
    sample.append(piece, 0, static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
  }
  // Progress bars and colours need the control characters from backspace to return, and escape.
  const auto is_text = [](unsigned char byte) {
    return byte >= ' ' || (byte >= '\b' && byte <= '\r') || byte == 27;
  };
  return sample.empty() ||
         (std::ranges::all_of(sample, is_text) && sample.find_first_of("\n\r") != std::string::npos);
}

}  // namespace sc
