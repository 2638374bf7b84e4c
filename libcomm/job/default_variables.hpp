// Sets default environment variables for a job, and withdraws those that the user has set elsewhere, in a
// library's own file or in an image. Libraries prefer the environment to their files, so a default of ours
// would override the user's choice. Everything is inline, because scentry is linked without our libraries.
#pragma once

#include <algorithm>
#include <array>
#include <cstdio>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace sc {

using Variables = std::map<std::string, std::string>;

// This variable lists the defaults that were set, so that neither a container nor a job that is started from
// within a job takes them for its user's choice.
inline constexpr const char* kChosenVariable = "SCORE_CHOSEN";

// Returns a variable's value, which is empty if it is not set.
inline std::string value_of(const Variables& variables, const std::string& name) {
  const auto found = variables.find(name);
  return found == variables.end() ? "" : found->second;
}

// Sets a variable from an entry of the form NAME=value.
inline void set_entry(Variables& variables, std::string_view entry) {
  const auto equals = entry.find('=');
  if (equals != std::string_view::npos)
    variables[std::string(entry.substr(0, equals))] = entry.substr(equals + 1);
}

// Returns whether `settings` leave no room for a default of `name`. Open MPI refuses a list of interfaces to
// include beside a list to exclude, so a list to exclude counts too.
inline bool decides(const Variables& settings, const std::string& name) {
  constexpr std::string_view kInclude = "_if_include";
  if (settings.contains(name)) return true;
  return name.ends_with(kInclude) &&
         settings.contains(name.substr(0, name.size() - kInclude.size()) + "_if_exclude");
}

inline void mark_as_chosen(Variables& variables, const std::string& name) {
  std::string& chosen = variables[kChosenVariable];
  chosen += chosen.empty() ? name : "," + name;
}

inline void set_default(Variables& variables, const std::string& name, const std::string& value) {
  if (decides(variables, name)) return;
  variables[name] = value;
  mark_as_chosen(variables, name);
}

// Removes each default for which `settings` have the user's own choice.
inline void withdraw_defaults(Variables& variables, const Variables& settings) {
  const std::string chosen = value_of(variables, kChosenVariable);
  variables.erase(kChosenVariable);
  for (std::size_t start = 0; start < chosen.size();) {
    const std::size_t end = std::min(chosen.find(',', start), chosen.size());
    const std::string name = chosen.substr(start, end - start);
    start = end + 1;
    // No file or image can know where an attempt's first rank runs.
    if (decides(settings, name) && !name.starts_with("MASTER_")) {
      variables.erase(name);
    } else {
      mark_as_chosen(variables, name);
    }
  }
}

// Reads a file's lines of the form `name = value`, or none if it cannot be read. It can block on a disk.
inline Variables read_settings(const std::string& path) {
  constexpr int kMaxLines = 10000;
  const auto bare = [](std::string_view text) {
    constexpr std::string_view kBlanks = " \t\r\n";
    text.remove_prefix(std::min(text.find_first_not_of(kBlanks), text.size()));
    return std::string(text.substr(0, text.find_last_not_of(kBlanks) + 1));
  };
  Variables settings;
  FILE* file = std::fopen(path.c_str(), "re");
  if (file == nullptr) return settings;
  std::array<char, 4096> buffer{};
  for (int count = 0; count < kMaxLines && std::fgets(buffer.data(), buffer.size(), file) != nullptr; ++count) {
    const std::string line = bare(buffer.data());
    const auto equals = line.find('=');
    if (equals != std::string::npos && !line.starts_with('#'))
      settings[bare(line.substr(0, equals))] = bare(line.substr(equals + 1));
  }
  (void)std::fclose(file);
  return settings;
}

// Returns the settings in NCCL's files. `home` must come from the account and not from $HOME, as NCCL's does.
inline Variables read_nccl_settings(const Variables& variables, const std::string& home) {
  const std::string named = value_of(variables, "NCCL_CONF_FILE");
  Variables settings = read_settings(named.empty() ? home + "/.nccl.conf" : named);
  settings.merge(read_settings("/etc/nccl.conf"));
  std::erase_if(settings, [](const auto& entry) { return !entry.first.starts_with("NCCL_"); });
  return settings;
}

// Returns the settings in Open MPI's files, named as variables. `prefix` is where it is installed, if known.
inline Variables read_open_mpi_settings(const Variables& variables, std::string prefix) {
  if (variables.contains("OPAL_PREFIX")) prefix = value_of(variables, "OPAL_PREFIX");
  const bool is_packaged = prefix.empty() || prefix == "/usr" || prefix == "/";
  Variables found =
      read_settings((is_packaged ? "/etc/openmpi" : prefix + "/etc") + "/openmpi-mca-params.conf");
  // Ignore what a package ships, which is nobody's choice. Debian's lines name transports, or loopback.
  std::erase_if(found, [](const auto& entry) {
    const auto& [name, value] = entry;
    const bool is_loopback = value == "lo" || value.starts_with("127.");
    return !name.ends_with("_if_exclude") && (!name.ends_with("_if_include") || is_loopback);
  });
  found.merge(read_settings(value_of(variables, "HOME") + "/.openmpi/mca-params.conf"));
  for (const char* list : {"OMPI_MCA_mca_base_param_files", "OMPI_MCA_mca_param_files"}) {
    const std::string paths = value_of(variables, list);
    for (std::size_t start = 0; start < paths.size();) {
      const std::size_t end = std::min(paths.find_first_of(",:", start), paths.size());
      found.merge(read_settings(paths.substr(start, end - start)));
      start = end + 1;
    }
  }
  Variables settings;
  for (const auto& [name, value] : found) settings["OMPI_MCA_" + name] = value;
  return settings;
}

}  // namespace sc
