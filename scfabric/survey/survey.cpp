// `scfabric survey`: describes this host, from sysfs, its settings and a child that explores InfiniBand.
#include <thread>

#include "libbase/os/process.hpp"
#include "libbase/os/sysfs.hpp"
#include "libbase/time/clock.hpp"
#include "libtopo/json.hpp"
#include "libtopo/merge.hpp"
#include "scfabric/protocol/subcommands.hpp"
#include "scfabric/survey/child_survey.hpp"
#include "scfabric/survey/host_settings.hpp"
#include "scfabric/survey/rises.hpp"
#include "scfabric/survey/sysfs_fabric.hpp"

namespace sc {
namespace {

using topo::Fabric;

// Each of these is shorter than the time that `score` allows the whole survey.
constexpr Duration kDiscoveryLimit = 45s;
constexpr Duration kAskingLimit = 6s;

struct Options {
  std::optional<Path> sysfs;
  std::string host;
  bool discovers = true;
};

std::optional<Options> parse_options(const Words& arguments) {
  Options options;
  for (auto word = arguments.begin(); word != arguments.end(); ++word) {
    const bool has_value = word + 1 != arguments.end();
    if (*word == "--no-discovery") {
      options.discovers = false;
    } else if (*word == "--sysfs" && has_value) {
      options.sysfs = *++word;
    } else if (*word == "--name" && has_value) {
      options.host = *++word;
    } else {
      return {};
    }
  }
  return options;
}

Fabric survey_subnets(const std::string& host, bool discovers) {
  Words words{own_program(), "subnets", host};
  if (!discovers) words.emplace_back("--no-discovery");
  auto subnets = survey_in_child(words, discovers ? kDiscoveryLimit : kAskingLimit);
  if (subnets) return std::move(*subnets);
  return {
      .gaps = {fmt::format("The search for InfiniBand switches, links and subnet managers from {} failed: {}.",
                           host, subnets.error().message)}};
}

// Reads sysfs before and after `meanwhile`, at least kCounterWatch apart, to see which counters rise.
Fabric watch_sysfs(const Path& root, const std::string& host, const auto& meanwhile) {
  const TimePoint began = boot_now();
  const Fabric earlier = read_sysfs(root, host);
  const TimePoint watched = boot_now() + kCounterWatch;
  meanwhile();
  if (!earlier.devices.empty()) std::this_thread::sleep_for(watched - boot_now());
  Fabric later = read_sysfs(root, host);
  if (!earlier.devices.empty()) add_rises(later, earlier, boot_now() - began);
  later.surveyed_unix_ms = to_unix_ms(wall_now());
  return later;
}

Fabric survey_host(const std::string& host, bool discovers) {
  std::vector<Fabric> parts;
  Fabric own = watch_sysfs("/sys", host, [&] { parts.push_back(survey_subnets(host, discovers)); });
  add_host_settings(own);
  parts.push_back(std::move(own));
  return topo::merge(std::move(parts));
}

}  // namespace

int run_survey(const Words& arguments) {
  const auto options = parse_options(arguments);
  if (!options) return refuse("usage: scfabric survey [--sysfs DIR] [--name HOST] [--no-discovery]");
  if (!options->sysfs) {
    return answer(
        topo::to_json(survey_host(options->host.empty() ? host_name() : options->host, options->discovers)));
  }
  const Path& root = *options->sysfs;
  if (!sysfs::is_there(root / "class/infiniband") && !sysfs::is_there(root / "class/net")) {
    return refuse(fmt::format(
        "{} has neither class/infiniband nor class/net; name the folder that stands for /sys", root.native()));
  }
  return answer(topo::to_json(watch_sysfs(root, options->host, [] {})));
}

}  // namespace sc
