#include "scored/container/gpus.hpp"

#include <algorithm>
#include <set>

namespace sc {
namespace {

std::string field_in(std::string_view information, std::string_view label) {
  for (const std::string_view line : split(information, '\n')) {
    if (line.starts_with(label)) return std::string(trim(line.substr(label.size())));
  }
  return {};
}

}  // namespace

std::vector<NvidiaGpu> list_nvidia_gpus(const Path& driver_folder) {
  Words addresses = list_folder(driver_folder / "gpus");
  std::ranges::sort(addresses);
  std::vector<NvidiaGpu> gpus;
  for (const std::string& address : addresses) {
    const std::string information = read_file(driver_folder / "gpus" / address / "information").value_or("");
    NvidiaGpu gpu{field_in(information, "GPU UUID:"), "/dev/nvidia" + field_in(information, "Device Minor:")};
    if (gpu.uuid.find('?') != std::string::npos) gpu.uuid.clear();
    // access() consults the device cgroup too, and unlike open() it does not wake the GPU. A missing device
    // file is no obstacle, because the toolkit makes it.
    gpu.is_usable = access(gpu.device.c_str(), R_OK | W_OK) == 0 || errno == ENOENT;
    gpus.push_back(std::move(gpu));
  }
  return gpus;
}

GpuGrant grant_gpus(const std::vector<NvidiaGpu>& gpus, const std::optional<std::string>& allocated) {
  const auto entries = split(allocated ? std::string_view(*allocated) : "", ',');
  GpuGrant grant;
  for (const std::string_view entry : entries) {
    if (entry.starts_with("MIG-")) grant.names.emplace_back(entry);
  }
  const bool has_slices = !grant.names.empty();
  for (std::size_t index = 0, number = 0; index < gpus.size(); ++index) {
    const NvidiaGpu& gpu = gpus[index];
    if (!gpu.is_usable) continue;
    const auto names_it = [&](std::string_view entry) {
      return parse_number<std::size_t>(trim(entry)) == number ||
             (entry.starts_with("GPU-") && gpu.uuid.starts_with(entry));
    };
    const bool is_granted = !allocated || std::ranges::any_of(entries, names_it);
    ++number;
    if (is_granted) grant.names.push_back(gpu.uuid.empty() ? std::to_string(index) : gpu.uuid);
    // Nothing here tells which GPU holds a MIG slice, but Slurm's cgroup leaves only those GPUs usable.
    if (is_granted || has_slices) grant.devices.push_back(gpu.device);
  }
  if (!allocated && grant.names.size() == gpus.size()) grant.names = {"all"};
  return grant;
}

std::string renumber_gpus(std::string_view allocated) {
  std::set<unsigned> numbers;
  for (const std::string_view entry : split(allocated, ',')) {
    if (const auto number = parse_number<unsigned>(trim(entry))) numbers.insert(*number);
  }
  Words entries;
  for (const std::string_view entry : split(allocated, ',')) {
    const auto number = parse_number<unsigned>(trim(entry));
    entries.push_back(number ? std::to_string(std::distance(numbers.begin(), numbers.find(*number)))
                             : std::string(entry));
  }
  return join(entries, ",");
}

}  // namespace sc
