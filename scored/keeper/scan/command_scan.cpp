#include "scored/keeper/scan/command_scan.hpp"

#include <algorithm>
#include <deque>
#include <set>

#include "libbase/text/shell_split.hpp"
#include "scored/keeper/scan/job_files.hpp"
#include "scored/keeper/scan/linked_mpi.hpp"

namespace sc {
namespace {

constexpr std::size_t kMaxWords = 512;
constexpr std::size_t kMaxScriptBytes = 64 * kKiB;

class CommandScan {
 public:
  CommandScan(const Path& directory, const Variables& variables)
      : directory_(directory), variables_(variables), finder_(directory, folders_in("LD_LIBRARY_PATH")) {}

  CommandFacts run(const Words& argv) {
    add_word(argv.front());
    for (const auto& argument : argv) add_words_of(argument);
    const MpiLibrary mpi = find_mpi();
    return {mpi.kind, open_mpi_prefix(mpi), uses_jax()};
  }

 private:
  MpiLibrary find_mpi() {
    for (; !words_.empty(); words_.pop_front()) {
      const std::string name = words_.front().filename();
      // A job that runs mpirun starts its own ranks.
      if (name.starts_with("mpirun") || name.starts_with("mpiexec")) return {};
      Path path = words_.front().has_parent_path() ? Path() : find_program(words_.front());
      if (path.empty()) path = directory_ / words_.front();
      if (!is_file(path)) continue;
      if (python_.empty() && name.starts_with("python")) python_ = path;
      if (MpiLibrary mpi = finder_.linked_by(path); mpi.kind != MpiKind::kUnknown) return mpi;
      read_script(path);
    }
    return names_mpi4py_ ? mpi_of_mpi4py() : MpiLibrary();
  }

  // Returns the installed MPI that mpi4py links, or none if it could choose between two.
  MpiLibrary mpi_of_mpi4py() {
    const Path package = find_python_package("mpi4py");
    MpiLibrary found;
    for (const auto& name : list_folder(package)) {
      const MpiLibrary mpi = name.starts_with("MPI.") ? finder_.linked_by(package / name) : MpiLibrary();
      if (mpi.file.empty()) continue;
      if (found.kind != MpiKind::kUnknown && found.kind != mpi.kind) return {};
      found = mpi;
    }
    return found;
  }

  Path open_mpi_prefix(const MpiLibrary& mpi) const {
    const bool is_found = mpi.kind == MpiKind::kOpenMpi && !mpi.file.empty();
    const Path prefix = real_path(is_found ? mpi.file : find_program("ompi_info")).parent_path().parent_path();
    // Debian keeps its libraries one level further down.
    return prefix == "/usr/lib" ? "/usr" : prefix;
  }

  // Returns whether the job uses JAX. A script may leave the import to a module, so unless the job names
  // PyTorch, it is enough that JAX is configured or installed.
  bool uses_jax() const {
    if (names_jax_ || names_torch_) return names_jax_;
    const auto is_setting = [](const auto& entry) { return entry.first.starts_with("JAX_"); };
    return std::ranges::any_of(variables_, is_setting) || !find_python_package("jax").empty();
  }

  void note_framework(std::string_view word) {
    const std::string_view package = word.substr(0, word.find_first_of(" .,;\r"));
    if (package == "jax" || package == "flax") names_jax_ = true;
    for (const char* prefix : {"torch", "lightning", "accelerate", "deepspeed"}) {
      if (package.starts_with(prefix)) names_torch_ = true;
    }
  }

  void add_word(const std::string& word) {
    note_framework(word);
    if (word.starts_with("mpi4py")) names_mpi4py_ = true;
    if (word.empty() || word.starts_with('-') || seen_.size() == kMaxWords || seen_.contains(word)) return;
    seen_.insert(word);
    words_.emplace_back(word);
  }

  void add_words_of(std::string script) {
    // shell_split knows only white space and quotes, so the shell's other separators become spaces.
    const auto is_separator = [](char one) {
      return std::string_view(";&|()<>`=\\").find(one) != std::string::npos;
    };
    std::ranges::replace_if(script, is_separator, ' ');
    for (const std::string_view line : split(script, '\n')) {
      if (trim(line).starts_with('#')) continue;
      for (const std::string& word : shell_split(std::string(line)).value_or(Words())) {
        // A quoted word may be a whole command, as it is after `sh -c`.
        for (const std::string& inner : shell_split(word).value_or(Words())) add_word(inner);
      }
    }
  }

  // Takes the words of a shell script, or the imports of a Python script. Any other file is ignored.
  void read_script(const Path& path) {
    const std::string text = read_start(path, kMaxScriptBytes);
    const std::string interpreter = text.starts_with("#!") ? text.substr(2, text.find('\n') - 2) : "";
    if (path.extension() != ".py" && interpreter.find("python") == std::string::npos) {
      if (path.extension() == ".sh" || !interpreter.empty()) add_words_of(text);
      return;
    }
    add_words_of(interpreter);
    if (text.find("mpi4py") != std::string::npos) names_mpi4py_ = true;
    for (const std::string_view line : split(text, '\n')) {
      const std::string_view code = trim(line.substr(0, line.find('#')));
      if (!code.starts_with("import ") && !code.starts_with("from ")) continue;
      for (const std::string_view word : split(code, ' ')) note_framework(word);
    }
  }

  Words folders_in(const std::string& variable) const {
    const std::string list = value_of(variables_, variable);
    const auto folders = split(list, ':');
    return {folders.begin(), folders.end()};
  }

  Path find_program(const Path& name) const {
    return find_in(directory_, variables_.contains("PATH") ? folders_in("PATH") : Words{"/bin", "/usr/bin"},
                   name);
  }

  // Looks where the command's Python would. Returns an empty path if the command names no Python.
  Path find_python_package(const Path& package) const {
    if (python_.empty()) return {};
    Path prefix = python_.parent_path().parent_path();
    if (prefix == "/") prefix = "/usr";
    Words folders = folders_in("PYTHONPATH");
    for (const Path& top : {prefix, Path(value_of(variables_, "HOME")) / ".local", prefix / "local"}) {
      for (const Path& lib : {top / "lib", top / "lib64"}) {
        for (const auto& name : list_folder(lib)) {
          if (!name.starts_with("python3")) continue;
          folders.push_back(lib / name / "site-packages");
          folders.push_back(lib / name / "dist-packages");
        }
      }
    }
    return find_in(directory_, folders, package);
  }

  const Path& directory_;
  const Variables& variables_;
  MpiFinder finder_;
  std::deque<Path> words_;  // Not yet tried as programs.
  std::set<std::string> seen_;
  Path python_;  // The first Python interpreter among the words.
  bool names_mpi4py_ = false;
  bool names_jax_ = false;
  bool names_torch_ = false;
};

}  // namespace

CommandFacts inspect_command(const Words& argv, const Path& directory, const Variables& variables) {
  return CommandScan(directory, variables).run(argv);
}

}  // namespace sc
