#include "libbase/os/sysfs.hpp"

#include <algorithm>

namespace sc::sysfs {

std::string read_text(const Path& file) { return std::string(trim(read_file(file, 4 * kKiB).value_or(""))); }

std::optional<std::uint64_t> read_count(const Path& file) {
  return parse_number<std::uint64_t>(read_text(file));
}

double leading_number(std::string_view text) {
  const double number = parse_number<double>(text.substr(0, text.find(' '))).value_or(0);
  return number > 0 && number < 1e6 ? number : 0;
}

bool is_there(const Path& path) { return access(path.c_str(), F_OK) == 0; }

Words sorted_names(const Path& folder) {
  Words names = list_folder(folder);
  std::ranges::sort(names);
  return names;
}

std::optional<std::uint64_t> read_link_downed(const Path& port) {
  const auto count = read_count(port / "counters/link_downed");
  return count ? count : read_count(port / "hw_counters/link_downed");
}

Words sibling_netdevs(const Path& device, const std::string& number) {
  Words names = sorted_names(device / "device/net");
  std::erase_if(names, [&](const std::string& name) {
    return std::to_string(read_count(device / "device/net" / name / "dev_port").value_or(0) + 1) != number;
  });
  return names;
}

// The first GID names a bond where there is one; Soft-RoCE has only a parent; iWARP may have neither.
std::string netdev_under(const Path& device, const std::string& number) {
  std::string name = read_text(device / "ports" / number / "gid_attrs/ndevs/0");
  if (name.empty()) name = read_text(device / "parent");
  if (!name.empty()) return name;
  const Words siblings = sibling_netdevs(device, number);
  return siblings.empty() ? "" : siblings.front();
}

}  // namespace sc::sysfs
