// The keeper's part in running ranks in containers, and in the cleanup that follows an attempt.
#include <algorithm>
#include <csignal>

#include "libbase/exit_codes.hpp"
#include "libcomm/job/job_spec.hpp"
#include "libcomm/job/plan.hpp"
#include "scored/keeper/keeper.hpp"
#include "scored/keeper/launch/rank_environment.hpp"

namespace sc {

void Keeper::find_images() {
  for (const RoleRun& role : roles_) {
    const std::string& name = role.launch.spec().container_image();
    if (name.empty()) continue;
    images_.try_emplace(name, name, launch_, helper_environment_of(role),
                        [this](std::string_view text) { note(text); });
  }
}

void Keeper::step_images() {
  bool are_here = true;
  for (ImageFetch& image : images_ | std::views::values) {
    const TimePoint now = boot_now();
    if (image.step(*launcher_, core_.may_start_ranks(now), now)) core_.on_helper_started();
    const auto& outcome = image.steps().outcome();
    are_here = are_here && outcome && *outcome;
    if (outcome && !*outcome)
      core_.on_failure(
          make_failure(pb::Failure::CANNOT_START, kExitRuntime, outcome->error().message, to_stamp(now)));
  }
  has_images_ = are_here;
  for (const ImageFetch& image : images_ | std::views::values) {
    if (has_images_ && !image.steps().remark().empty()) note(image.steps().remark());
  }
}

RankContainer::Handlers Keeper::container_handlers(std::uint32_t local_rank) {
  return {.on_failure = [this](pb::Failure failure) { core_.on_failure(std::move(failure)); },
          .on_rank_exit = [this, local_rank](int wait_status) { on_rank_exit(local_rank, wait_status); },
          .on_change = [this] { on_containers_changed(); }};
}

// Returns the id that the nodes have agreed on, or nothing for a role that runs on the host.
std::string Keeper::image_of(const RoleRun& role) const {
  const std::string& name = role.launch.spec().container_image();
  return name.empty() ? "" : images_.at(name).steps().outcome().value().value();
}

Result<> Keeper::start_container(const RoleRun& role, std::uint32_t local_rank, const Words& command,
                                 const Words& environment, const cpu_set_t& cpus) {
  const std::uint32_t rank = own_ranks(role.launch).first + local_rank - role.first_local;
  return containers_.try_emplace(local_rank, role.launch, rank, *launcher_, container_handlers(local_rank))
      .first->second.start(image_of(role), command, environment, cpus, std::move(ranks_[local_rank].streams));
}

void Keeper::on_containers_changed() {
  Pids alive;
  for (const RankContainer& container : containers_ | std::views::values) {
    if (container.pid() != 0) alive.push_back(container.pid());
  }
  containment_.set_containers(std::move(alive));
  reap();
}

void Keeper::step_containers() {
  for (auto& [local_rank, container] : containers_) {
    // The clock is read anew for each container, so that no rank starts on a lapsed lease.
    const TimePoint now = boot_now();
    if (core_.ranks_are_over() || core_.seat(role_of(local_rank).seat).is_dismissed()) {
      container.call_off();
    } else {
      container.step(core_.may_start_ranks(now), now);
    }
  }
}

// Thaws the containers that the keeper does not know yet. scored may have frozen one before it could call.
void Keeper::wake_late_containers() const {
  const bool knows_all = std::ranges::all_of(containers_ | std::views::values, &RankContainer::pid);
  if (knows_all && !standbys_.holds_containers()) return;
  const Pids first_processes = find_containers(mark_);
  signal_processes(first_processes, SIGCONT);
  signal_processes(descendants_of(first_processes), SIGCONT);
}

void Keeper::step_cleanup(TimePoint now) {
  // Without a launcher, nothing was started and nothing can be.
  if (!launcher_) return core_.on_cleaned_up({});
  if (!cleanup_) {
    const bool may_have_left_any =
        start_.has_inherited_failure() || standbys_.has_started_any() ||
        std::ranges::any_of(containers_ | std::views::values, &RankContainer::may_be_listed);
    std::optional<Words> docker_environment;
    std::vector<Cleanup::Command> commands;
    for (const RoleRun& role : roles_) {
      const pb::JobSpec& options = role.launch.spec();
      if (may_have_left_any && !options.container_image().empty())
        docker_environment = helper_environment_of(role);
      if (!options.cleanup().empty()) commands.push_back({options.cleanup(), helper_environment_of(role)});
    }
    if (has_roles(launch_.spec()) && !launch_.spec().cleanup().empty())
      commands.push_back({launch_.spec().cleanup(), helper_environment_of(roles_.front())});
    cleanup_ = std::make_unique<Cleanup>(launch_, *launcher_, containment_, std::move(docker_environment),
                                         std::move(commands));
  }
  cleanup_->step(now);
  if (cleanup_->done()) core_.on_cleaned_up(cleanup_->failures());
}

}  // namespace sc
