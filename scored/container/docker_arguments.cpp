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

// In each spelling: `--env A`, `--env=A`, `-e A`, `-e=A` and `-eA`.
Words values_of(const Words& arguments, std::string_view option, std::string_view letter = {}) {
  Words values;
  for (std::size_t at = 0; at < arguments.size(); ++at) {
    const std::string& word = arguments[at];
    if (word == option || (!letter.empty() && word == letter)) {
      if (++at < arguments.size()) values.push_back(arguments[at]);
    } else if (word.starts_with(std::string(option) + "=")) {
      values.push_back(word.substr(option.size() + 1));
    } else if (!letter.empty() && word.starts_with(letter)) {
      values.push_back(word.substr(letter.size() + (word[letter.size()] == '=' ? 1 : 0)));
    }
  }
  return values;
}

// Docker reads this option as CSV, which lets a path hold any character.
std::string bind_mount(const std::string& source, std::string_view target) {
  return fmt::format(R"(--mount=type=bind,"source={}","target={}")", replace_all(source, "\"", "\"\""),
                     replace_all(std::string(target), "\"", "\"\""));
}

// Docker refuses two mounts in one place, and any over the root.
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

// Most guides tell users to ask for all GPUs, which here means all that the job may use.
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
  // --gpus opens the cgroup behind systemd's back, and a daemon-reload closes it again to all but these.
  for (const std::string& device : grant.devices) words.push_back("--device=" + device);
  return words;
}

bool is_rootless(const ContainerHost& host) { return host.engine == Engine::kPodman && host.uid != 0; }

Words device_arguments(const ContainerHost& host, const Words& extra_arguments) {
  Words words;
  if (host.nvidia && !chooses_gpus(extra_arguments)) words = nvidia_arguments(*host.nvidia, host.engine);
  if (!host.amd_gpus.empty()) words.emplace_back("--device=/dev/kfd");
  for (const std::string& device : host.amd_gpus) words.push_back("--device=" + device);
  // Without these and the limit below, NCCL silently falls back to TCP.
  if (host.rdma) append(words, {"--device=/dev/infiniband", "--cap-add=IPC_LOCK"});
  // A rootless container can raise no limit, and inherits a rank's.
  if ((host.nvidia || !host.amd_gpus.empty() || host.rdma) && !is_rootless(host))
    words.emplace_back("--ulimit=memlock=-1:-1");
  return words;
}

Words user_arguments(const ContainerHost& host) {
  Words words{fmt::format("--user={}:{}", host.uid, host.gid)};
  // SELinux would refuse the mounts, and Podman would show the job's proxy settings to `inspect`.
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

std::string_view name_in(std::string_view entry) { return entry.substr(0, entry.find('=')); }

}  // namespace

Words docker_run_arguments(const ContainerPlan& plan, const ContainerHost& host) {
  // The host's IPC brings /dev/shm along, and with it the PMIx server's folder.
  Words words{"run", "--rm", "--pull=never", "--ipc=host",
              // Every process must be below scentry, and open to the keeper's signals.
              "--init=false", "--no-healthcheck", "--security-opt=no-new-privileges", "--sig-proxy=false"};
  // Docker refuses to hear this twice, and most guides tell users to say it.
  if (!asks_for_host_network(plan.extra_arguments)) words.emplace_back("--network=host");
  words.push_back(fmt::format("--label={}={}", kContainerLabel, plan.mark));
  append(words, user_arguments(host));
  // By name only: the client takes the values from its own environment.
  for (const char* name : {kEntrySocketVariable, kEntryTokenVariable, kEntryProofVariable})
    words.push_back(fmt::format("--env={}", name));
  words.push_back(bind_mount(plan.entry_program, kEntryInside) + ",readonly");
  if (!host.home.empty()) words.push_back(bind_mount(host.home, kHomeInside));
  if (!is_taken(plan.directory, plan.extra_arguments))
    words.push_back(bind_mount(plan.directory, plan.directory));
  words.push_back("--workdir=" + plan.directory);
  append(words, device_arguments(host, plan.extra_arguments));

  const std::string our_entrypoint = fmt::format("--entrypoint={}", kEntryInside);
  words.push_back(our_entrypoint);
  append(words, host.nvidia ? without_all_gpus(plan.extra_arguments) : plan.extra_arguments);
  Words entrypoint = plan.image_entrypoint;
  if (const Words chosen = values_of(plan.extra_arguments, "--entrypoint"); !chosen.empty()) {
    entrypoint = chosen.back().empty() ? Words() : Words{chosen.back()};
    words.push_back(our_entrypoint);
  }
  append(words, {"--", plan.image, plan.mark});
  append(words, entrypoint);
  append(words, plan.command);
  return words;
}

Words container_variables(const Words& environment, const Words& extra_arguments) {
  Variables variables;
  for (const std::string& entry : environment) set_entry(variables, entry);
  // These transports name a peer by its pid, which in another container is another process, or none.
  if (value_of(variables, "SCORE_LOCAL_SIZE") != "1") {
    set_default(variables, "UCX_TLS", "^sm");
    set_default(variables, "OMPI_MCA_btl_vader_single_copy_mechanism", "none");
    set_default(variables, "OMPI_MCA_smsc", "^cma");
  }
  const auto visible = variables.find("CUDA_VISIBLE_DEVICES");
  if (visible != variables.end() && variables.contains("SLURM_JOB_ID") && !chooses_gpus(extra_arguments))
    visible->second = renumber_gpus(visible->second);
  Words entries;
  for (const auto& [name, value] : variables) entries.push_back(fmt::format("{}={}", name, value));
  const Words given = values_of(extra_arguments, "--env", "-e");
  std::erase_if(entries, [&](const std::string& entry) {
    const std::string_view name = name_in(entry);
    return describes_the_host(name) ||
           std::ranges::any_of(given, [&](const std::string& other) { return name_in(other) == name; });
  });
  return entries;
}

std::string docker_complaint(std::string_view output) {
  const auto lines = split(output, '\n');
  for (const std::string_view line : std::views::reverse(lines)) {
    const bool is_aside = line.find("--help") != std::string_view::npos || line.starts_with("Usage:") ||
                          line.starts_with("time=");
    if (!trim(line).empty() && !is_aside) return std::string(trim(line));
  }
  return "docker failed, and did not say why";
}

}  // namespace sc
