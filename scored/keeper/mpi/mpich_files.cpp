#include "scored/keeper/mpi/mpich_files.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <ranges>

#include "libbase/os/files.hpp"

namespace sc {
namespace {

constexpr std::string_view kFolder = "/dev/shm/";
constexpr std::size_t kMaxNames = 4096;
// The search of open files delays a stop, so it is bounded. MPI opens its files early, and gets low numbers.
constexpr std::size_t kMaxProcesses = 256;
constexpr int kMaxDescriptor = 128;

// Returns the FNV-1a hash, which is the one that MPICH uses.
std::uint32_t hash_of(std::string_view text) {
  std::uint32_t hash = 2166136261U;
  for (const char letter : text) hash = (hash ^ static_cast<unsigned char>(letter)) * 16777619U;
  return hash;
}

}  // namespace

void MpichFiles::note_path(std::string_view path) {
  if (!path.starts_with(kFolder) || names_.size() == kMaxNames) return;
  path.remove_prefix(kFolder.size());
  if (path.starts_with("mpich_")) names_.emplace(path);
}

void MpichFiles::note_published(std::string_view value) {
  std::string text;
  for (unsigned byte = 0; value.size() >= 2; value.remove_prefix(2)) {
    const char* const digits = &value.front();
    if (std::from_chars(digits, digits + 2, byte, 16).ptr != digits + 2 || byte == 0) break;
    text += static_cast<char>(byte);
  }
  note_path(text);
}

void MpichFiles::note_world(std::string_view name) {
  for (const char* kind : {"shm", "vci"})
    prefixes_.push_back(fmt::format("mpich_{}_{:x}_", kind, hash_of(name)));
}

void MpichFiles::note_open_files(const Pids& processes) {
  for (const pid_t pid : processes | std::views::take(kMaxProcesses)) {
    for (int fd = 0; fd < kMaxDescriptor; ++fd)
      note_path(link_target(fmt::format("/proc/{}/fd/{}", pid, fd)).native());
  }
}

void MpichFiles::remove(uid_t owner) const {
  for (const std::string& name : list_folder(kFolder)) {
    const auto starts_it = [&](const std::string& prefix) { return name.starts_with(prefix); };
    if (!names_.contains(name) && std::ranges::none_of(prefixes_, starts_it)) continue;
    const Path path = Path(kFolder) / name;
    if (struct stat about{}; lstat(path.c_str(), &about) == 0 && about.st_uid == owner) unlink(path.c_str());
  }
}

}  // namespace sc
