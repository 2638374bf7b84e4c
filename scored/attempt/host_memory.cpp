#include "scored/attempt/host_memory.hpp"

#include "libbase/os/files.hpp"

namespace sc {
namespace {

std::optional<std::uint64_t> number_after(std::string_view label, std::string_view text) {
  for (const auto line : split(text, '\n')) {
    if (line.starts_with(label))
      return parse_number<std::uint64_t>(split(trim(line.substr(label.size())), ' ').front());
  }
  return {};
}

}  // namespace

std::optional<HostMemory> read_host_memory() {
  const std::string text = read_file("/proc/meminfo").value_or("");
  const auto available = number_after("MemAvailable:", text);
  const auto total = number_after("MemTotal:", text);
  if (!available || !total) return {};
  return HostMemory{*available * kKiB, *total * kKiB};
}

std::uint64_t count_oom_kills() {
  return number_after("oom_kill ", read_file("/proc/vmstat").value_or("")).value_or(0);
}

}  // namespace sc
