// Which GPUs a rank's container gets: those that the rank could use outside it. The engine runs as root and
// outside Slurm's cgroup, so left to itself it would hand over every GPU of the host.
#pragma once

#include <optional>

#include "libbase/os/files.hpp"

namespace sc {

struct NvidiaGpu {
  std::string uuid;  // empty until the driver has woken the GPU
  std::string device;
  bool is_usable = false;  // by this process
};

struct GpuGrant {
  Words names;  // as NVIDIA's toolkit knows them, or "all"
  Words devices;
};

// In the order of their PCI addresses, by which NVIDIA's tools number them.
std::vector<NvidiaGpu> list_nvidia_gpus(const Path& driver_folder = "/proc/driver/nvidia");
// `allocated` is CUDA_VISIBLE_DEVICES inside a Slurm allocation. Its numbers count the usable GPUs.
GpuGrant grant_gpus(const std::vector<NvidiaGpu>& gpus, const std::optional<std::string>& allocated);
// The same list for a container that has only those GPUs: "5,2" becomes "1,0".
std::string renumber_gpus(std::string_view allocated);

}  // namespace sc
