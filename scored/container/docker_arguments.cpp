#include "scored/container/docker_arguments.hpp"

#include <algorithm>
#include <ranges>
#include <set>

#include <fmt/core.h>

#include "libcomm/job/default_variables.hpp"
#include "scored/attempt/container_handover.hpp"

namespace sc {
namespace {

constexpr std::string_view kEntryInside = "/.score/scentry";

void append(Words& words, const Words& more) { words.insert(words.end(), more.begin(), more.end()); }

// Returns the values given to an option in any spelling: `--env A`, `--env=A`, `-e A`, `-e=A` or `-eA`.
Words values_of(const Words& arguments, std::string_view option, std::string_view letter = {}) {
  Words values;
  for (std::size_t at = 0; at < arguments.size(); ++at) {
    const std::string& word = arguments[at];
    if (word == option || (!letter.empty() && word == letter)) {
      ++at;
      if (at < arguments.size()) values.push_back(arguments[at]);
    } else if (word.starts_with(std::string(option) + "=")) {
      values.push_back(word.substr(option.size() + 1));
    } else if (!letter.empty() && word.starts_with(letter)) {
      values.push_back(word.substr(letter.size() + (word[letter.size()] == '=' ? 1 : 0)));
    }
  }
  return values;
}

// Returns a --mount option. Docker reads it as CSV, so with quoting a path may hold any character.
std::string bind_mount(const std::string& source, std::string_view target) {
  return fmt::format(R"(--mount=type=bind,"source={}","target={}")", replace_all(source, "\"", "\"\""),
                     replace_all(std::string(target), "\"", "\"\""));
}

// Returns whether Docker would refuse a mount on `folder`, as it is the root or has a mount of the user's.
bool is_taken(std::string_view folder, const Words& extra_arguments) {
  const auto is_target = [&](std::string_view target) {
    return target == folder || target == std::string(folder) + "/";
  };
  for (const auto& volume : values_of(extra_arguments, "--volume", "-v")) {
    if (const auto parts = split(volume, ':'); parts.size() > 1 && is_target(parts[1])) return true;
  }
  for (const auto& mount : values_of(extra_arguments, "--mount")) {
    for (const auto field : split(mount, ',')) {
      const bool names_target =
          field.starts_with("target=") || field.starts_with("dst=") || field.starts_with("destination=");
      if (names_target && is_target(field.substr(field.find('=') + 1))) return true;
    }
  }
  return folder == "/";
}

bool asks_for_host_network(const Words& extra_arguments) {
  return values_of(extra_arguments, "--network") == Words{"host"} ||
         values_of(extra_arguments, "--net") == Words{"host"};
}

// Removes `--gpus all`, which most guides tell users to pass. It must mean only the GPUs that the job may use.
Words without_all_gpus(const Words& arguments) {
  Words rest;
  for (const std::string& word : arguments) {
    if (word == "all" && !rest.empty() && rest.back() == "--gpus") {
      rest.pop_back();
    } else if (word != "--gpus=all") {
      rest.push_back(word);
    }
  }
  return rest;
}

bool chooses_gpus(const Words& extra_arguments) {
  const auto is_gpu = [](const std::string& device) { return device.starts_with("nvidia.com/"); };
  return !values_of(without_all_gpus(extra_arguments), "--gpus").empty() ||
         std::ranges::any_of(values_of(extra_arguments, "--device"), is_gpu);
}

Words nvidia_arguments(const GpuGrant& grant, Engine engine) {
  // NVIDIA's images ask for every GPU, and get them where its runtime is the default.
  if (grant.names.empty()) return {"--env=NVIDIA_VISIBLE_DEVICES=void"};
  Words words;
  if (engine == Engine::kPodman) {
    for (const std::string& name : grant.names) words.push_back("--device=nvidia.com/gpu=" + name);
    return words;
  }
  words.push_back(grant.names == Words{"all"} ? "--gpus=all"
                                              : fmt::format(R"(--gpus="device={}")", join(grant.names, ",")));
  // The devices are also named one by one. --gpus opens the device cgroup without telling systemd, whose next
  // daemon-reload would close it again.
  for (const std::string& device : grant.devices) words.push_back("--device=" + device);
  return words;
}

bool is_rootless(const ContainerHost& host) { return host.engine == Engine::kPodman && host.uid != 0; }

Words device_arguments(const ContainerHost& host, const Words& extra_arguments) {
  Words words;
  if (host.nvidia && !chooses_gpus(extra_arguments)) words = nvidia_arguments(*host.nvidia, host.engine);
  if (!host.amd_gpus.empty()) words.emplace_back("--device=/dev/kfd");
  for (const std::string& device : host.amd_gpus) words.push_back("--device=" + device);
  // Without these options and the limit below, NCCL silently falls back to TCP.
  if (host.rdma) append(words, {"--device=/dev/infiniband", "--cap-add=IPC_LOCK"});
  // A rootless container cannot raise a limit, and inherits that of the rank.
  if ((host.nvidia || !host.amd_gpus.empty() || host.rdma) && !is_rootless(host))
    words.emplace_back("--ulimit=memlock=-1:-1");
  return words;
}

Words user_arguments(const ContainerHost& host) {
  Words words{fmt::format("--user={}:{}", host.uid, host.gid)};
  // Without these, SELinux would refuse the mounts, and `podman inspect` would show the job's proxy settings.
  if (host.engine == Engine::kPodman) append(words, {"--security-opt=label=disable", "--http-proxy=false"});
  if (is_rootless(host)) {
    append(words, {"--userns=keep-id", "--group-add=keep-groups",
                   fmt::format("--passwd-entry=$USERNAME:*:$UID:$GID::{}:/bin/sh",
                               host.home.empty() ? "/tmp" : kHomeInside)});
    return words;
  }
  words.emplace_back("--userns=host");
  for (const gid_t group : host.groups) words.push_back(fmt::format("--group-add={}", group));
  return words;
}

bool describes_the_host(std::string_view name) {
  static const std::set<std::string_view> names{"PATH",
                                                "HOME",
                                                "PWD",
                                                "OLDPWD",
                                                "SHELL",
                                                "SHLVL",
                                                "_",
                                                "HOSTNAME",
                                                "TMPDIR",
                                                "TMP",
                                                "TEMP",
                                                "LANG",
                                                "LANGUAGE",
                                                "DISPLAY",
                                                "MAIL",
                                                "ENV",
                                                "BASH_ENV",
                                                "MANPATH",
                                                "INFOPATH",
                                                "CPATH",
                                                "C_INCLUDE_PATH",
                                                "CPLUS_INCLUDE_PATH",
                                                "LIBRARY_PATH",
                                                "PKG_CONFIG_PATH",
                                                "CMAKE_PREFIX_PATH",
                                                "CC",
                                                "CXX",
                                                "PYTHONPATH",
                                                "PYTHONHOME",
                                                "VIRTUAL_ENV",
                                                "PERL5LIB",
                                                "JAVA_HOME",
                                                "CUDA_HOME",
                                                "CUDA_PATH",
                                                "ROCM_PATH",
                                                "MPI_HOME",
                                                "OPAL_PREFIX",
                                                "PMIX_INSTALL_PREFIX",
                                                "NVIDIA_VISIBLE_DEVICES",
                                                "SSL_CERT_FILE",
                                                "SSL_CERT_DIR",
                                                "REQUESTS_CA_BUNDLE",
                                                "CURL_CA_BUNDLE",
                                                "MODULEPATH",
                                                "MODULESHOME",
                                                "LOADEDMODULES"};
  const auto starts_it = [&](std::string_view prefix) { return name.starts_with(prefix); };
  const auto prefixes = {"LD_", "LC_", "XDG_", "SSH_", "DBUS_", "DOCKER_", "CONDA_", "LMOD_", "BASH_FUNC_"};
  return names.contains(name) || std::ranges::any_of(prefixes, starts_it);
}

}  // namespace

Words entrypoint_to_run(const ContainerPlan& plan) {
  const Words chosen = values_of(plan.extra_arguments, "--entrypoint");
  if (chosen.empty()) return plan.image_entrypoint;
  return chosen.back().empty() ? Words() : Words{chosen.back()};
}

Words docker_run_arguments(const ContainerPlan& plan, const ContainerHost& host) {
  // --ipc=host brings the host's /dev/shm along, and with it the PMIx server's folder.
  Words words{"run", "--rm", "--pull=never", "--ipc=host",
              // Every process must be a descendant of scentry, and must accept the keeper's signals.
              "--init=false", "--no-healthcheck", "--security-opt=no-new-privileges", "--sig-proxy=false"};
  // Docker refuses this option if it is given twice, and most guides tell users to pass it.
  if (!asks_for_host_network(plan.extra_arguments)) words.emplace_back("--network=host");
  words.push_back(fmt::format("--label={}={}", kContainerLabel, plan.mark));
  append(words, user_arguments(host));
  // Only the names are passed, so that `ps` shows no secret. The client takes the values from its environment.
  for (const char* name : {kEntrySocketVariable, kEntryTokenVariable, kEntryProofVariable})
    words.push_back(fmt::format("--env={}", name));
  words.push_back(bind_mount(plan.entry_program, kEntryInside) + ",readonly");
  if (!host.home.empty()) words.push_back(bind_mount(host.home, kHomeInside));
  if (!is_taken(plan.directory, plan.extra_arguments))
    words.push_back(bind_mount(plan.directory, plan.directory));
  for (const std::string& folder : plan.kept_elsewhere) {
    if (!is_taken(folder, plan.extra_arguments)) words.push_back(bind_mount(folder, folder));
  }
  words.push_back("--workdir=" + plan.directory);
  append(words, device_arguments(host, plan.extra_arguments));

  const std::string our_entrypoint = fmt::format("--entrypoint={}", kEntryInside);
  words.push_back(our_entrypoint);
  append(words, host.nvidia ? without_all_gpus(plan.extra_arguments) : plan.extra_arguments);
  if (!values_of(plan.extra_arguments, "--entrypoint").empty()) words.push_back(our_entrypoint);
  append(words, {"--", plan.image, plan.mark});
  append(words, entrypoint_to_run(plan));
  append(words, plan.command);
  return words;
}

Words container_variables(const Words& environment, const Words& extra_arguments) {
  Variables variables;
  for (const std::string& entry : environment) set_entry(variables, entry);
  // Shared-memory transports name a peer by its pid, which means nothing in another container.
  if (value_of(variables, "SCORE_LOCAL_SIZE") != "1") {
    set_default(variables, "UCX_TLS", "^sm");
    set_default(variables, "OMPI_MCA_btl_vader_single_copy_mechanism", "none");
    set_default(variables, "OMPI_MCA_smsc", "^cma");
  }
  const auto visible = variables.find("CUDA_VISIBLE_DEVICES");
  const bool is_limited = variables.contains("SLURM_JOB_ID") || variables.contains(kGpusVariable);
  // A privileged container sees every GPU of the host, under the host's numbers.
  const bool is_privileged = std::ranges::count(extra_arguments, "--privileged") > 0 ||
                             std::ranges::count(extra_arguments, "--privileged=true") > 0;
  if (visible != variables.end() && is_limited && !chooses_gpus(extra_arguments) && !is_privileged)
    visible->second = renumber_gpus(visible->second);
  for (const std::string& given : values_of(extra_arguments, "--env", "-e"))
    variables.erase(given.substr(0, given.find('=')));
  Words entries;
  for (const auto& [name, value] : variables) {
    if (!describes_the_host(name)) entries.push_back(fmt::format("{}={}", name, value));
  }
  return entries;
}

std::string docker_error(std::string_view output) {
  const auto lines = split(output, '\n');
  for (const std::string_view line : std::views::reverse(lines)) {
    const bool is_hint = line.find("--help") != std::string_view::npos || line.starts_with("Usage:") ||
                         line.starts_with("time=");
    if (!trim(line).empty() && !is_hint) return std::string(trim(line));
  }
  return "docker failed, and did not say why";
}

}  // namespace sc
