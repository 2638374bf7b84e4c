#include "scored/keeper/scan/linked_mpi.hpp"

#include <algorithm>
#include <deque>

#include "scored/keeper/scan/elf_links.hpp"
#include "scored/keeper/scan/job_files.hpp"

namespace sc {
namespace {

constexpr std::size_t kMaxLibraries = 256;

MpiKind kind_of_library(std::string_view name) {
  if (name.starts_with("libmpi.so.40") || name.starts_with("libopen-pal.")) return MpiKind::kOpenMpi;
  if (name.starts_with("libmpi.so.12") || name.starts_with("libmpich.")) return MpiKind::kMpich;
  return MpiKind::kUnknown;
}

bool is_c_library(std::string_view name) {
  return name.starts_with("libc.so") || name.starts_with("libm.so") || name.starts_with("ld-linux");
}

void add_search_path(const Path& file, const Words& search_path, Words& folders) {
  for (const auto& folder : search_path) {
    const std::string origin = real_path(file).parent_path();
    const std::string expanded = replace_all(replace_all(folder, "${ORIGIN}", origin), "$ORIGIN", origin);
    if (folders.size() < kMaxLibraries && std::ranges::count(folders, expanded) == 0)
      folders.push_back(expanded);
  }
}

}  // namespace

MpiLibrary MpiFinder::linked_by(const Path& program) {
  Words folders = library_path_;
  for (std::deque<Path> files{program}; !files.empty(); files.pop_front()) {
    const ElfLinks links = read_elf_links(open_regular(files.front()).get()).value_or(ElfLinks());
    add_search_path(files.front(), links.search_path, folders);
    for (const auto& name : links.needed) {
      if (const MpiKind kind = kind_of_library(name); kind != MpiKind::kUnknown)
        return {kind, find_library(folders, name)};
      if (is_c_library(name) || seen_.size() == kMaxLibraries || seen_.contains(name)) continue;
      seen_.insert(name);
      files.push_back(find_library(folders, name));
    }
  }
  return {};
}

Path MpiFinder::find_library(const Words& folders, const std::string& name) {
  if (Path library = find_in(directory_, folders, name); !library.empty()) return library;
  // Every format of the loader's cache holds whole paths, each between two null bytes.
  if (loader_cache_.empty()) loader_cache_ = '\0' + read_file("/etc/ld.so.cache").value_or("");
  const auto at = loader_cache_.find("/" + name + '\0');
  return at == std::string::npos ? Path() : Path(&loader_cache_[loader_cache_.rfind('\0', at) + 1]);
}

}  // namespace sc
