// The keeper's part in running ranks in containers, and in the cleanup that follows an attempt.
#include <algorithm>
#include <csignal>

#include "scored/keeper/keeper.hpp"
#include "scored/keeper/launch/rank_environment.hpp"

namespace sc {

Result<> Keeper::start_container(std::uint32_t local_rank, const Words& environment) {
  RankContainer::Handlers handlers{
      .on_failure = [this](pb::Failure failure) { core_.on_failure(std::move(failure)); },
      .on_rank_exit = [this, local_rank](int wait_status) { on_rank_exit(local_rank, wait_status); },
      .on_change = [this] { on_containers_changed(); }};
  return containers_.emplace_back(launch_, core_.rank_of(local_rank), *launcher_, std::move(handlers))
      .start(environment, std::move(ranks_[local_rank].streams));
}

void Keeper::on_containers_changed() {
  Pids alive;
  for (const RankContainer& container : containers_) {
    if (container.pid() != 0) alive.push_back(container.pid());
  }
  containment_.set_containers(std::move(alive));
  reap();
}

void Keeper::step_containers() {
  for (RankContainer& container : containers_) {
    // The clock is read anew for each container, so that no rank starts on a lapsed lease.
    const TimePoint now = boot_now();
    if (core_.ranks_are_over()) {
      container.call_off();
    } else {
      container.step(core_.may_start_ranks(now), now);
    }
  }
}

// Thaws the containers that the keeper does not know yet. scored may have frozen one before it could call.
void Keeper::wake_late_containers() const {
  if (std::ranges::all_of(containers_, &RankContainer::pid)) return;
  signal_processes(find_containers(mark_), SIGCONT);
}

void Keeper::step_cleanup(TimePoint now) {
  // Without a launcher, nothing was started and nothing can be.
  if (!launcher_) return core_.on_cleaned_up({});
  if (!cleanup_) {
    const bool has_containers = (start_.has_inherited_failure() && !launch_.spec().container_image().empty()) ||
                                std::ranges::any_of(containers_, &RankContainer::may_be_listed);
    cleanup_ = std::make_unique<Cleanup>(launch_, *launcher_, containment_,
                                         helper_environment(launch_, core_.master_port()), has_containers);
  }
  cleanup_->step(now);
  if (cleanup_->done()) core_.on_cleaned_up(cleanup_->failures());
}

}  // namespace sc
