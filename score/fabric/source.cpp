#include "score/fabric/source.hpp"

#include <poll.h>
#include <sys/stat.h>

#include "libtopo/checks/check.hpp"
#include "libtopo/readers/read.hpp"
#include "score/client/report.hpp"
#include "score/client/session.hpp"
#include "score/fabric/live.hpp"

namespace sc {
namespace {

using Action = std::function<int(const topo::Fabric&)>;

constexpr int kPipeWaitSeconds = 2;

Result<std::string> read_named(const std::string& name) {
  auto bytes = name == "-" ? read_to_end(STDIN_FILENO, kMaxFabricBytes) : read_file(name, kMaxFabricBytes);
  if (!bytes && name == "-") return fail("cannot read standard input: {}", bytes.error().message);
  if (bytes || bytes.error().code != EISDIR) return bytes;
  return fail("{} is a folder; name the files in it, such as {}, or use --sysfs for a copy of /sys", name,
              (Path(name) / "*/*.yaml").native());
}

// Returns whether to read the fabric from standard input. ssh and many scripts leave an idle pipe there, so if
// there is a cluster to look at instead, a pipe gets only a moment to deliver something.
bool input_is_offered(bool has_cluster) {
  struct stat input{};
  if (fstat(STDIN_FILENO, &input) != 0) return false;
  if (S_ISREG(input.st_mode)) return input.st_size > 0;
  if (!S_ISFIFO(input.st_mode)) return false;
  pollfd pipe{STDIN_FILENO, POLLIN, 0};
  if (poll(&pipe, 1, kPipeWaitSeconds * 1000) > 0) {
    if ((pipe.revents & POLLIN) != 0) return true;
    print_note("standard input is empty, so the live fabric is used");
    return false;
  }
  print_note(has_cluster ? R"(standard input is silent, so the live cluster is used; name "-" to wait for it)"
                         : "waiting for standard input; --local looks at this host");
  return !has_cluster;
}

int run_on(const Result<topo::Fabric>& fabric, int failure_code, const Action& command) {
  return fabric ? command(*fabric) : report(fabric.error(), failure_code);
}

int run_on_this_host(const Path& sysfs, const Action& command) {
  std::error_code ignored;
  if (!sysfs.empty() && !is_directory(sysfs / "class", ignored)) {
    return report({fmt::format("--sysfs {}: it has no folder named class; name the folder that stands for /sys",
                               sysfs.native())},
                  kExitUsage);
  }
  return run_on(survey_this_host(sysfs), kExitFailure, command);
}

int run_on_cluster(const FabricSource& source, const Action& command) {
  Result<topo::Fabric> fabric;
  const int code = with_session(source.config, [&](Session& session) {
    fabric = survey_cluster(session, source.with_probes);
    return 0;
  });
  return code != 0 ? code : run_on(fabric, kExitFailure, command);
}

Result<topo::Fabric> read_fabric_files(const Words& names) {
  std::vector<topo::SavedFile> files;
  for (const auto& name : names) {
    auto bytes = read_named(name);
    if (!bytes) return fail(bytes.error());
    files.push_back({name == "-" ? "standard input" : name, std::move(*bytes)});
  }
  return topo::read_saved(files);
}

}  // namespace

int with_fabric(const FabricSource& source, const Action& command) {
  const bool local = source.local || !source.sysfs.empty();
  if (local && !source.files.empty()) return report({"name saved files or use --local, not both"}, kExitUsage);
  if (!source.files.empty()) return run_on(read_fabric_files(source.files), kExitUsage, command);
  if (local) return run_on_this_host(source.sysfs, command);
  const bool has_cluster = find_config(source.config).has_value();
  if (source.config.empty() && input_is_offered(has_cluster))
    return run_on(read_fabric_files({"-"}), kExitUsage, command);
  if (has_cluster) return run_on_cluster(source, command);
  print_note("there is no cluster.toml, so this is what this host alone can see");
  return run_on_this_host({}, command);
}

int with_checked_fabric(FabricSource source, const std::string& against,
                        const std::function<int(const topo::Fabric&, const topo::Report&)>& command) {
  std::optional<topo::Fabric> known_good;
  if (!against.empty()) {
    auto saved = read_fabric_files({against});
    if (!saved) return report(saved.error(), kExitUsage);
    known_good = std::move(*saved);
  }
  source.with_probes = true;
  return with_fabric(source, [&](const topo::Fabric& fabric) {
    return command(fabric, topo::check(fabric, known_good ? &*known_good : nullptr));
  });
}

}  // namespace sc
