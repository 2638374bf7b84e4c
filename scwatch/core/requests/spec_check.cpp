#include "scwatch/core/requests/spec_check.hpp"

#include "libbase/text/signals.hpp"
#include "libbase/text/units.hpp"
#include "libcomm/job/part_names.hpp"
#include "libcomm/job/role_layout.hpp"
#include "libcomm/proto/arrays.hpp"

namespace sc {
namespace {

constexpr std::size_t kMaxSpecBytes = 4 * kMiB;
// The results of each task keep its record alive until they are fetched.
constexpr std::uint32_t kMaxTasksThatKeep = 1000;

bool is_in_range(std::int64_t length) { return length >= 0 && Duration(length) <= std::chrono::days(3650); }

// Checks what a job and each of its roles have in common.
Result<> check_options(const pb::JobSpec& spec) {
  if (spec.argv().empty() && !has_roles(spec)) return fail("the job has no command");
  if (!is_signal(spec.stop_signal())) return fail("the stop signal {} does not exist", spec.stop_signal());
  const auto lengths = {spec.stop_grace(),       spec.patience(),        spec.time_limit(),
                        spec.hang_timeout(),     spec.startup_timeout(), spec.grow_after(),
                        spec.grace_after_loss(), spec.restart_window()};
  if (!std::ranges::all_of(lengths, is_in_range)) return fail("a duration is out of range");
  if (spec.gpus_per_rank() > kMaxDevicesPerRank || spec.cpus_per_rank() > kMaxDevicesPerRank)
    return fail("a rank may have {} GPUs and as many CPUs at most", kMaxDevicesPerRank);
  if (spec.restart_window() > 0 && spec.max_restarts() > kMaxRestartsInWindow)
    return fail("a rate of restarts may allow {} at most", kMaxRestartsInWindow);
  return {};
}

Result<> check_folders(const pb::FolderSpec& folders) {
  const bool has_long_path =
      std::ranges::any_of(folders.kept(), [](const std::string& path) { return path.size() > 4 * kKiB; });
  if (folders.kept_size() > kMaxKeptFolders || has_long_path || folders.sent().ByteSizeLong() > kKiB)
    return fail("a job may keep {} folders at most, each with a path of up to 4 KiB", kMaxKeptFolders);
  return {};
}

Result<> check_tasks(const pb::JobSpec& spec) {
  if (const auto checked = check_array(spec.array()); !checked)
    return fail("the array {}", checked.error().message);
  const auto& kept = spec.folders().kept();
  if (kept.empty()) return {};
  const auto is_outside = [](const std::string& path) { return Path(path).is_absolute() || path == "."; };
  if (!spec.folders().has_sent() || std::ranges::any_of(kept, is_outside)) {
    return fail(
        "the tasks of an array would overwrite each other's kept folders; add --send, which gives each its "
        "own, "
        "and keep only folders inside the current one");
  }
  if (task_count(spec.array()) > kMaxTasksThatKeep)
    return fail("an array with --keep may have {} tasks at most; submit several", kMaxTasksThatKeep);
  return {};
}

Result<> check_queue_options(const pb::JobSpec& spec) {
  if (spec.priority() < -kMaxPriority || spec.priority() > kMaxPriority)
    return fail("a priority must be from -{0} to {0}", kMaxPriority);
  if (spec.after_size() > kMaxAwaitedJobs)
    return fail("a job may run after {} others at most", kMaxAwaitedJobs);
  if (std::ranges::any_of(spec.after(), [](std::uint64_t id) { return is_task(JobId{id}); }))
    return fail("a job cannot run after one task; name the whole array");
  return spec.has_array() ? check_tasks(spec) : Result<>();
}

Result<> check_role(const pb::JobRole& role, RoleIndex count) {
  if (const auto named = check_role_name(role.name()); !named)
    return fail(R"(the role name "{}" {})", printable(role.name(), 100), named.error().message);
  const bool links_to_nothing =
      role.beside() >= count ||
      std::ranges::any_of(role.after(), [&](RoleIndex other) { return other >= count; });
  const bool is_malformed = has_roles(role.options()) || is_elastic(role.options()) ||
                            std::cmp_greater(role.after_size(), count) || role.readiness().port() > 65535 ||
                            !is_in_range(role.readiness().timeout());
  if (links_to_nothing || is_malformed) return fail("the role {} is damaged; upgrade score", role.name());
  return check_options(role.options());
}

Result<> complete_roles(pb::JobSpec& spec) {
  if (spec.roles_size() > kMaxRoles) return fail("a job may have {} roles at most", kMaxRoles);
  if (is_elastic(spec)) return fail("a job with roles cannot have a range of nodes");
  for (const pb::JobRole& role : spec.roles()) {
    if (auto checked = check_role(role, role_count(spec)); !checked) return checked;
  }
  if (find_cycle(spec, RoleLink::kAfter) || find_cycle(spec, RoleLink::kBeside))
    return fail("the job's roles depend on each other in a circle");

  for (pb::JobRole& role : *spec.mutable_roles()) {
    pb::JobSpec& options = *role.mutable_options();
    const auto shape = complete_shape(options);
    if (!shape) return fail("the role {}: {}", role.name(), shape.error().message);
    options.set_ranks(shape->ranks);
    options.set_nodes(std::max(shape->nodes, 1U));
  }
  const auto nodes = lay_out_roles(spec);
  if (!nodes) return fail("{}", nodes.error().message);
  std::uint32_t ranks = 0;
  for (const pb::JobRole& role : spec.roles()) ranks += role.options().ranks();
  if (ranks > kMaxRanks) return fail("a job may have at most {} ranks", kMaxRanks);
  spec.set_ranks(ranks);
  spec.set_nodes(static_cast<std::uint32_t>(nodes->size()));
  spec.clear_ranks_per_node();
  spec.set_stop_grace(time_to_stop_roles(spec).count());
  return check_options(spec);
}

Result<> complete_size(pb::JobSpec& spec) {
  return complete_shape(spec).map([&](const Shape& shape) {
    spec.set_ranks(shape.ranks);
    spec.set_nodes(shape.nodes);
  });
}

}  // namespace

Result<pb::JobSpec> check_spec(pb::JobSpec spec, const Capacity& capacity) {
  if (spec.ByteSizeLong() > kMaxSpecBytes)
    return fail("the command and environment are over {}; pass large data in a file",
                format_size(kMaxSpecBytes));
  return check_options(spec)
      .and_then([&] { return check_folders(spec.folders()); })
      .and_then([&] { return check_queue_options(spec); })
      .and_then([&] { return has_roles(spec) ? complete_roles(spec) : complete_size(spec); })
      .and_then([&] { return capacity.check_ever_fits(spec); })
      .map([&] { return std::move(spec); });
}

}  // namespace sc
