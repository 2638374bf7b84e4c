#include "scored/keeper/scan/linked_mpi.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <deque>
#include <set>

#include "scored/keeper/scan/elf_links.hpp"

namespace sc {
namespace {

constexpr std::size_t kMaxWords = 512;
constexpr std::size_t kMaxLibraries = 256;
constexpr std::size_t kMaxScriptBytes = 64 * kKiB;

bool starts_with_any(std::string_view name, std::initializer_list<std::string_view> prefixes) {
  return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return name.starts_with(prefix); });
}

MpiKind kind_of_library(std::string_view name) {
  if (starts_with_any(name, {"libmpi.so.40", "libopen-pal."})) return MpiKind::kOpenMpi;
  return starts_with_any(name, {"libmpi.so.12", "libmpich."}) ? MpiKind::kMpich : MpiKind::kUnknown;
}

// Never a device or a pipe, where even an open has effects.
Fd open_regular(const Path& path) {
  struct stat about{};
  if (stat(path.c_str(), &about) != 0 || !S_ISREG(about.st_mode)) return {};
  return Fd(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
}

Path real_path(const Path& path) {
  std::error_code none;
  return std::filesystem::canonical(path, none);
}

void add_search_path(const Path& file, const ElfLinks& links, Words& folders) {
  for (const auto& folder : links.search_path) {
    const std::string origin = real_path(file).parent_path();
    std::string expanded = replace_all(replace_all(folder, "${ORIGIN}", origin), "$ORIGIN", origin);
    if (folders.size() < kMaxLibraries && std::ranges::count(folders, expanded) == 0) {
      folders.push_back(std::move(expanded));
    }
  }
}

class Search {
 public:
  Search(Path directory, const Variables& variables)
      : directory_(std::move(directory)), variables_(variables) {}

  MpiKind run(const Words& argv) {
    add_word(argv.front());
    for (const auto& argument : argv) add_words_of(argument);
    for (; !words_.empty(); words_.pop_front()) {
      const Path word = words_.front();
      // Such a job starts its own ranks.
      if (starts_with_any(word.filename().native(), {"mpirun", "mpiexec"})) return MpiKind::kUnknown;
      if (const MpiKind kind = try_word(word); kind != MpiKind::kUnknown) return kind;
    }
    return names_mpi4py_ && !python_.empty() ? mpi_of_mpi4py() : MpiKind::kUnknown;
  }

  // The rest are valid after run().
  Path open_mpi_prefix() const {
    const Path file = open_mpi_.empty() ? find_in(folders_in("PATH"), "ompi_info") : open_mpi_;
    const Path prefix = real_path(file).parent_path().parent_path();
    // Debian keeps its libraries one level further down.
    return prefix == "/usr/lib" ? "/usr" : prefix;
  }

  // A script may leave the import to a module. Then JAX's presence counts, unless the job names PyTorch.
  bool uses_jax() const {
    if (names_jax_ || names_torch_) return names_jax_;
    const auto is_setting = [](const auto& entry) { return entry.first.starts_with("JAX_"); };
    return std::ranges::any_of(variables_, is_setting) ||
           (!python_.empty() && !find_in(python_package_folders(python_prefix()), "jax").empty());
  }

 private:
  void note_framework(std::string_view name) {
    const std::string_view package = name.substr(0, name.find_first_of(" .,;\r"));
    names_jax_ = names_jax_ || package == "jax" || package == "flax";
    names_torch_ = names_torch_ || starts_with_any(package, {"torch", "lightning", "accelerate", "deepspeed"});
  }

  void note_imports(std::string_view python) {
    for (const std::string_view line : split(python, '\n')) {
      const std::string_view code = trim(line.substr(0, line.find('#')));
      if (!code.starts_with("import ") && !code.starts_with("from ")) continue;
      for (const std::string_view name : split(code, ' ')) note_framework(name);
    }
  }

  Path python_prefix() const {
    const Path prefix = python_.parent_path().parent_path();
    return prefix == "/" ? "/usr" : prefix;
  }

  void add_word(std::string_view word) {
    note_framework(word);
    names_mpi4py_ = names_mpi4py_ || word.starts_with("mpi4py");
    if (word.empty() || word.starts_with('-') || seen_words_.size() == kMaxWords) return;
    if (seen_words_.emplace(word).second) words_.emplace_back(word);
  }

  void add_words_of(std::string_view script) {
    for (std::string_view line : split(script, '\n')) {
      if (trim(line).starts_with('#')) continue;
      while (!line.empty()) {
        const std::size_t end = std::min(line.find_first_of(" \t\r;&|()<>\"'`="), line.size());
        add_word(line.substr(0, end));
        line.remove_prefix(std::min(end + 1, line.size()));
      }
    }
  }

  Words folders_in(const std::string& variable, std::string_view otherwise = "") const {
    const auto found = variables_.find(variable);
    const auto folders = split(found == variables_.end() ? otherwise : found->second, ':');
    return {folders.begin(), folders.end()};
  }

  Path find_in(const Words& folders, const Path& name) const {
    // Not access(), which would ask as root, and not as the user whose rights this thread has taken.
    std::error_code none;
    for (const auto& folder : folders) {
      if (Path path = directory_ / folder / name; std::filesystem::exists(path, none)) return path;
    }
    return {};
  }

  MpiKind try_word(const Path& word) {
    Path path = word.has_parent_path() ? Path() : find_in(folders_in("PATH", "/bin:/usr/bin"), word);
    if (path.empty()) path = directory_ / word;
    const Fd file = open_regular(path);
    if (!file) return MpiKind::kUnknown;
    if (python_.empty() && word.filename().native().starts_with("python")) python_ = path;
    if (auto links = read_elf_links(file.get())) return follow_links(path, std::move(*links));
    read_script(path, file);
    return MpiKind::kUnknown;
  }

  void read_script(const Path& path, const Fd& file) {
    std::string text(kMaxScriptBytes, '\0');
    text.resize(static_cast<std::size_t>(std::max<ssize_t>(read(file.get(), text.data(), text.size()), 0)));
    const std::string_view interpreter = text.starts_with("#!") ? split(text, '\n').front().substr(2) : "";
    if (path.extension() == ".py" || interpreter.find("python") != std::string_view::npos) {
      add_words_of(interpreter);
      note_imports(text);
      names_mpi4py_ = names_mpi4py_ || text.find("mpi4py") != std::string::npos;
    } else if (path.extension() == ".sh" || !interpreter.empty()) {
      add_words_of(text);
    }
  }

  // Breadth first, as the loader goes.
  MpiKind follow_links(const Path& program, ElfLinks program_links) {
    std::deque<std::pair<Path, ElfLinks>> files{{program, std::move(program_links)}};
    Words folders = folders_in("LD_LIBRARY_PATH");
    for (; !files.empty(); files.pop_front()) {
      const auto& [path, links] = files.front();
      add_search_path(path, links, folders);
      for (const auto& name : links.needed) {
        const MpiKind kind = kind_of_library(name);
        if (kind == MpiKind::kOpenMpi) open_mpi_ = find_library(folders, name);
        if (kind != MpiKind::kUnknown) return kind;
      }
      for (const auto& name : links.needed) {
        if (starts_with_any(name, {"libc.so", "libm.so", "ld-linux"})) continue;
        if (seen_libraries_.size() == kMaxLibraries || !seen_libraries_.insert(name).second) continue;
        const Path library = find_library(folders, name);
        if (auto more = read_elf_links(open_regular(library).get()))
          files.emplace_back(library, std::move(*more));
      }
    }
    return MpiKind::kUnknown;
  }

  Path find_library(const Words& folders, const std::string& name) {
    const Path library = find_in(folders, name);
    return library.empty() ? find_in_loader_cache(name) : library;
  }

  // Every format of the cache holds whole paths, each between two null bytes.
  Path find_in_loader_cache(const std::string& name) {
    if (loader_cache_.empty()) loader_cache_ = '\0' + read_file("/etc/ld.so.cache").value_or("");
    const auto at = loader_cache_.find("/" + name + '\0');
    return at == std::string::npos ? Path() : Path(&loader_cache_[loader_cache_.rfind('\0', at) + 1]);
  }

  Words python_package_folders(const Path& prefix) const {
    Words folders = folders_in("PYTHONPATH");
    const Path home = folders_in("HOME").front();
    for (const Path& top : {prefix, home / ".local", prefix / "local"}) {
      for (const Path& lib : {top / "lib", top / "lib64"}) {
        for (const auto& name : list_folder(lib)) {
          if (!name.starts_with("python3")) continue;
          for (const char* packages : {"site-packages", "dist-packages"})
            folders.push_back(lib / name / packages);
        }
      }
    }
    return folders;
  }

  MpiKind mpi_of_mpi4py() {
    const Path prefix = python_prefix();
    const Path package = find_in(python_package_folders(prefix), "mpi4py");
    std::set<MpiKind> kinds;
    for (const auto& name : list_folder(package)) {
      if (!name.starts_with("MPI.")) continue;
      if (auto links = read_elf_links(open_regular(package / name).get())) {
        kinds.insert(follow_links(package / name, std::move(*links)));
      }
    }
    kinds.erase(MpiKind::kUnknown);
    if (kinds.size() < 2) return kinds.empty() ? MpiKind::kUnknown : *kinds.begin();
    // A build with a module for each MPI takes the one that is installed.
    Words folders = folders_in("LD_LIBRARY_PATH");
    folders.insert(folders.begin(), prefix / "lib");
    for (const char* name : {"libmpi.so", "libmpi.so.12", "libmpi.so.40"}) {
      if (const Path found = find_in(folders, name); !found.empty())
        return kind_of_library(real_path(found).filename().native());
    }
    return find_in_loader_cache("libmpi.so.40").empty() ? MpiKind::kMpich : MpiKind::kOpenMpi;
  }

  Path directory_;
  const Variables& variables_;
  std::deque<std::string> words_;
  std::set<std::string> seen_words_;
  std::set<std::string> seen_libraries_;
  std::string loader_cache_;
  Path python_;
  Path open_mpi_;
  bool names_mpi4py_ = false;
  bool names_jax_ = false;
  bool names_torch_ = false;
};

}  // namespace

CommandFacts inspect_command(const Words& argv, const Path& directory, const Variables& variables) {
  Search search(directory, variables);
  const MpiKind mpi = search.run(argv);
  return {mpi, search.open_mpi_prefix(), search.uses_jax()};
}

}  // namespace sc
