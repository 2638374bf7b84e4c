// The main file of scignore, which lists what `score run --send` takes from the current folder. It prints each
// path, followed by a NUL. It is a program of its own, because loading libgit2 would slow every start of
// `score`.
#include <git2.h>
#include <git2/sys/repository.h>

#include <cstdio>
#include <deque>
#include <memory>

#include "libbase/exit_codes.hpp"
#include "libbase/os/files.hpp"
#include "libbase/text/encoding.hpp"

namespace sc {
namespace {

using Repository = std::unique_ptr<git_repository, void (*)(git_repository*)>;

// These are what earlier runs of Scorewatch may have left.
constexpr const char* kOwnRules = "*.score-aside\n/.score-*\n";

tl::unexpected<Error> git_failure() {
  const git_error* error = git_error_last();
  return fail("cannot read the rules for what to leave out: {}",
              error != nullptr ? error->message : "no reason");
}

// Returns a repository that exists only in memory, so that .gitignore counts in a folder that is in none.
Result<Repository> make_bare_rules(const Path& folder) {
  git_odb* objects = nullptr;
  git_repository* made = nullptr;
  git_config* config = nullptr;
  if (git_odb_new(&objects) != 0 || git_repository_wrap_odb(&made, objects) != 0 ||
      git_config_new(&config) != 0)
    return git_failure();
  Repository repository(made, git_repository_free);
  git_repository_set_config(made, config);
  git_config_free(config);
  git_odb_free(objects);
  if (git_repository_set_workdir(made, folder.c_str(), 0) != 0) return git_failure();
  return repository;
}

class IgnoreRules {
 public:
  Result<> load(const Path& folder) {
    auto own = make_bare_rules(folder);
    if (!own) return fail(own.error());
    own_ = std::move(*own);
    std::string rules = kOwnRules;
    if (const Path file = folder / ".scoreignore"; std::filesystem::exists(file)) {
      const auto bytes = read_file(file);
      if (!bytes) return fail(bytes.error());
      const auto text = decode_text(*bytes);
      if (!text) return fail(".scoreignore {}", text.error().message);
      rules += *text;
    }
    if (git_ignore_add_rule(own_.get(), rules.c_str()) != 0) return git_failure();
    find_repository(folder);
    return {};
  }

  // A folder's path ends in a slash.
  Result<bool> leaves_out(const std::string& path) const {
    int by_own = 0;
    int by_repository = 0;
    if (git_ignore_path_is_ignored(&by_own, own_.get(), path.c_str()) != 0 ||
        (around_ && git_ignore_path_is_ignored(&by_repository, around_.get(), (prefix_ + path).c_str()) != 0))
      return git_failure();
    return by_own != 0 || by_repository != 0;
  }

 private:
  // The rules of a repository around the folder count too, unless they leave out the folder itself.
  void find_repository(const Path& folder) {
    git_repository* found = nullptr;
    if (git_repository_open_ext(&found, folder.c_str(), 0, nullptr) != 0) return;
    around_.reset(found);
    int is_ignored = 1;
    if (const char* top = git_repository_workdir(found)) {
      const Path below = folder.lexically_relative(top);
      prefix_ = below == "." ? "" : below.native() + "/";
      is_ignored = 0;
      if (!prefix_.empty()) git_ignore_path_is_ignored(&is_ignored, found, prefix_.c_str());
    }
    if (is_ignored != 0) around_.reset();
  }

  Repository own_{nullptr, git_repository_free};
  Repository around_{nullptr, git_repository_free};
  std::string prefix_;
};

// It goes level by level, so that a caller who stops early has seen some of every folder at the top.
Result<> list_current_folder() {
  git_libgit2_init();
  IgnoreRules rules;
  if (auto loaded = rules.load(std::filesystem::current_path()); !loaded) return loaded;
  for (std::deque<std::string> folders{""}; !folders.empty(); folders.pop_front()) {
    std::error_code error;
    for (std::filesystem::directory_iterator at("./" + folders.front(), error), end; !error && at != end;
         at.increment(error)) {
      const std::string path = folders.front() + at->path().filename().native();
      const bool is_folder = std::filesystem::is_directory(at->symlink_status(error));
      const auto is_left_out = rules.leaves_out(is_folder ? path + "/" : path);
      if (!is_left_out) return fail(is_left_out.error());
      if (*is_left_out) continue;
      if (std::fwrite(path.c_str(), path.size() + 1, 1, stdout) != 1) return fail_errno("cannot write");
      if (is_folder) folders.push_back(path + "/");
    }
    if (error) {
      return fail("cannot read ./{}: {}; name it in .scoreignore to leave it out", printable(folders.front()),
                  error.message());
    }
  }
  if (std::fflush(stdout) != 0) return fail_errno("cannot write");
  return {};
}

}  // namespace
}  // namespace sc

int main(int argc, char** argv) try {
  if (argc == 2 && std::string_view(argv[1]) == "--version")
    return sc::write_all(STDOUT_FILENO, "scignore " SCOREWATCH_VERSION "\n") ? 0 : sc::kExitFailure;
  if (argc != 1) {
    (void)sc::write_all(STDERR_FILENO, "scignore: `score run --send` starts this program, with no arguments\n");
    return sc::kExitUsage;
  }
  const auto listed = sc::list_current_folder();
  if (listed) return 0;
  (void)sc::write_all(STDERR_FILENO, listed.error().message);
  return sc::kExitFailure;
} catch (const std::exception& error) {
  (void)sc::write_all(STDERR_FILENO, error.what());
  return sc::kExitFailure;
}
