#include "scored/container/entry_setup.hpp"

#include <fcntl.h>
#include <pwd.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>

#include "libcomm/job/default_variables.hpp"

namespace sc {
namespace {

// Returns whether the folder is on the container's own file system, rather than on a mount that outlasts it.
bool is_on_container_root(const std::string& folder) {
  struct statx root{};
  struct statx about{};
  return statx(AT_FDCWD, "/", 0, STATX_MNT_ID, &root) == 0 &&
         statx(AT_FDCWD, folder.c_str(), 0, STATX_MNT_ID, &about) == 0 && root.stx_mnt_id == about.stx_mnt_id &&
         root.stx_dev_major == about.stx_dev_major && root.stx_dev_minor == about.stx_dev_minor;
}

bool link_cache(const std::string& home, const std::string& name) {
  const std::string lasting = std::string(kHomeInside) + name;
  mkdir(lasting.c_str(), 0700);
  return symlink(lasting.c_str(), (home + name).c_str()) == 0;
}

// Returns the folder to use as HOME. A home that the image provides is kept, and only its caches are linked to
// the folder that outlasts the container.
std::string choose_home(const std::string& home) {
  const bool has_lasting = access(kHomeInside, W_OK) == 0;
  const bool is_throwaway = is_on_container_root(home);
  // Docker gives "/" to a user that the image does not know.
  if (home.empty() || home == "/" || (is_throwaway && access(home.c_str(), W_OK) != 0))
    return has_lasting ? kHomeInside : "/tmp";
  if (!has_lasting || !is_throwaway) return home;
  if (!link_cache(home, "/.cache") && is_on_container_root(home + "/.cache")) {
    for (const char* name : {"/.cache/huggingface", "/.cache/torch", "/.cache/vllm"}) link_cache(home, name);
  }
  return home;
}

// Returns the user's home from /etc/passwd. It avoids getpwuid, which would load the image's own C library.
std::string account_home() {
  std::string home;
  FILE* accounts = std::fopen("/etc/passwd", "re");
  if (accounts == nullptr) return home;
  while (const passwd* entry = fgetpwent(accounts)) {
    if (entry->pw_uid == getuid() && home.empty()) home = entry->pw_dir;
  }
  (void)std::fclose(accounts);
  return home;
}

}  // namespace

bool take_variables(int file) {
  FILE* entries = fdopen(file, "r");
  if (entries == nullptr) return false;
  Variables job;
  std::size_t size = 0;
  char* line = nullptr;
  while (getdelim(&line, &size, '\0', entries) > 0) set_entry(job, line);
  free(line);
  Variables image;
  for (char** entry = environ; *entry != nullptr; ++entry) set_entry(image, *entry);

  Variables both = image;
  for (const auto& [name, value] : job) both[name] = value;
  image.merge(read_nccl_settings(both, account_home()));
  image.merge(read_open_mpi_settings(
      both, access("/usr/local/etc/openmpi-mca-params.conf", F_OK) == 0 ? "/usr/local" : ""));
  withdraw_defaults(job, image);
  job["HOME"] = choose_home(value_of(both, "HOME"));
  for (const auto& [name, value] : job) setenv(name.c_str(), value.c_str(), 1);
  return true;
}

void raise_limits(const Handover& handover) {
  for (const auto& [resource, least] :
       {std::pair(RLIMIT_NOFILE, handover.open_files), {RLIMIT_STACK, handover.stack_bytes}}) {
    rlimit limit{};
    if (getrlimit(resource, &limit) != 0) continue;
    limit.rlim_cur = std::clamp<rlim_t>(least, limit.rlim_cur, limit.rlim_max);
    setrlimit(resource, &limit);
  }
}

}  // namespace sc
