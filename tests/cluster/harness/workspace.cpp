#include "tests/cluster/harness/workspace.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/wait.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "libbase/os/process.hpp"
#include "tests/cluster/harness/await.hpp"
#include "tests/cluster/harness/process.hpp"
#include "tests/cluster/harness/sandbox.hpp"

namespace sc::test {
namespace {

namespace fs = std::filesystem;

void set_environment(const Path& folder) {
  static const std::string system_path = environment_value("PATH") + ":/usr/sbin:/sbin";
  const Words path{folder / "bin", sandbox().scratch / "bin", sandbox().scratch / "programs", system_path};
  setenv("PATH", join(path, ":").c_str(), 1);
  for (const char* name : {"HOME", "TMPDIR", "XDG_RUNTIME_DIR", "XDG_STATE_HOME"}) {
    setenv(name, (folder / "home").c_str(), 1);
  }
  // SCORE_CONFIG is always set, so that no test finds the config of the machine's own cluster.
  setenv("SCORE_CONFIG", (folder / "cluster.toml").c_str(), 1);
  setenv("LC_ALL", "C", 1);
}

}  // namespace

Workspace::Workspace() : folder_(sandbox().scratch / "work") {
  for (const Path& folder : {folder_, folder_ / "bin", folder_ / "home", folder_ / "logs"}) {
    fs::create_directory(folder);
    fs::permissions(folder, fs::perms::all);
  }
  fs::current_path(folder_);
  set_environment(folder_);
  if (sandbox().isolated) {
    check_call(unshare(CLONE_NEWNET), "make a network namespace");
    must_run(words("ip link set lo up"));
  }
}

Workspace::~Workspace() {
  try {
    kill_started_processes();
    while (waitpid(-1, nullptr, WNOHANG) > 0) {
    }
    if (!sandbox().cgroup.empty()) remove_subgroups(sandbox().cgroup);
    fs::current_path(sandbox().scratch);
    remove_tree(folder_);
  } catch (const std::exception& error) {
    (void)std::fputs(error.what(), stderr);
    std::abort();
  }
}

std::string Workspace::logs() const {
  constexpr std::size_t kShownBytes = 8000;
  Words names = list_folder(folder_ / "logs");
  std::ranges::sort(names);
  std::string report;
  for (const auto& name : names) {
    const std::string log = contents(folder_ / "logs" / name);
    report += fmt::format("---- {}\n{}", name, log.substr(log.size() - std::min(log.size(), kShownBytes)));
  }
  return report;
}

void write_file(const Path& path, std::string_view content) {
  const Fd file(
      check_call(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644), "write " + path.native()));
  must(write_all(file.get(), content));
}

std::string contents(const Path& path) { return read_file(path, 256 * kMiB).value_or(""); }

void edit_file(const Path& path, std::string_view from, std::string_view to) {
  const std::string before = contents(path);
  if (!contains(before, from)) throw std::runtime_error(fmt::format("{} has no `{}`", path.native(), from));
  write_file(path, replace_all(before, from, to));
}

void await_file(const Path& path) {
  await("the file " + path.native(), [&] { return fs::exists(path); });
}

void await_text(const Path& path, std::string_view text) {
  await(fmt::format("`{}` in {}", printable(text), path.native()),
        [&] { return contains(contents(path), text); });
}

void install_script(const std::string& name, std::string_view body) {
  const Path path = sandbox().scratch / "work/bin" / name;
  write_file(path, fmt::format("#!/bin/sh\n{}\n", body));
  fs::permissions(path, fs::perms::owner_exec | fs::perms::group_exec | fs::perms::others_exec,
                  fs::perm_options::add);
}

void bind_mount(const Path& source, const Path& target) {
  check_call(mount(source.c_str(), target.c_str(), nullptr, MS_BIND, nullptr), "mount over " + target.native());
}

Words lines(std::string_view text) {
  const auto pieces = split(text, '\n');
  return {pieces.begin(), pieces.end() - 1};
}

bool is_alive(pid_t pid) {
  const auto info = inspect_process(pid);
  return info && !info->dead();
}

}  // namespace sc::test
