#include "scfabric/survey/host_settings.hpp"

#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>

#include "libbase/os/interface_addresses.hpp"
#include "libtopo/readers/read.hpp"

namespace sc {
namespace {

// Asks the kernel whether this process is exempt from the limit. Root usually is, but not in every container.
// The trial mapping uses no memory.
bool may_lock_more_than(rlim_t limit) {
  if (limit == RLIM_INFINITY) return false;
  const std::size_t size = limit + static_cast<std::size_t>(getpagesize());
  void* mapping = mmap(nullptr, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_LOCKED, -1, 0);
  if (mapping == MAP_FAILED) return false;
  munmap(mapping, size);
  return true;
}

}  // namespace

Result<std::optional<std::vector<topo::Interface>>> read_netplan_under(const Path& root) {
  // Files apply in the order of their names, and each hides any file of the same name in an earlier folder.
  std::map<std::string, Path> paths;
  for (const char* name : {"lib/netplan", "etc/netplan", "run/netplan"}) {
    const Path folder = root / name;
    if (access(folder.c_str(), R_OK) != 0 && errno != ENOENT)
      return fail_errno("cannot list {}", folder.native());
    for (const auto& file : list_folder(folder)) {
      if (file.ends_with(".yaml") && !file.starts_with('.')) paths[file] = folder / file;
    }
  }
  if (paths.empty()) return std::nullopt;
  std::vector<topo::SavedFile> files;
  for (const auto& [name, path] : paths) {
    auto bytes = read_file(path);
    if (!bytes)
      return fail("{}{}", bytes.error().message, bytes.error().code == EACCES ? "; run this as root" : "");
    files.push_back({path, std::move(*bytes)});
  }
  return topo::read_netplan(files);
}

void add_host_settings(topo::Fabric& fabric) {
  topo::Host& host = fabric.hosts.front();
  const auto add_gap = [&](std::string_view what, const Error& error) {
    fabric.gaps.push_back(fmt::format("The {} of {} could not be read: {}.", what, host.name, error.message));
  };
  if (auto addresses = read_interface_addresses()) {
    for (auto& interface : host.interfaces) interface.addresses = (*addresses)[interface.name];
  } else {
    add_gap("addresses", addresses.error());
  }
  if (auto netplan = read_netplan_under("/")) {
    host.netplan = std::move(*netplan);
  } else {
    add_gap("netplan files", netplan.error());
  }
  // The rest matters only to a host with an RDMA device.
  if (fabric.devices.empty()) return;
  host.has_verbs_devices = std::ranges::any_of(
      list_folder("/dev/infiniband"), [](const std::string& name) { return name.starts_with("uverbs"); });
  if (rlimit limit{}; getrlimit(RLIMIT_MEMLOCK, &limit) == 0) {
    host.memlock = limit.rlim_cur;
    host.is_memlock_waived = may_lock_more_than(limit.rlim_cur);
  }
}

}  // namespace sc
