// The keeper's part in --container and --cleanup.
#include <algorithm>
#include <csignal>

#include "scored/attempt/attempt_files.hpp"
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

// The clock is read for each, so that no rank starts on a lapsed lease.
void Keeper::step_containers() {
  for (RankContainer& container : containers_) {
    const TimePoint now = boot_now();
    core_.ranks_are_over() ? container.call_off() : container.step(core_.may_start_ranks(now), now);
  }
}

// scored may have stopped one before it could call us.
void Keeper::wake_late_containers() const {
  if (std::ranges::all_of(containers_, &RankContainer::pid)) return;
  signal_processes(find_containers(attempt_mark(AttemptId{launch_.attempt_id()}, launch_.node())), SIGCONT);
}

void Keeper::step_aftermath(TimePoint now) {
  if (!core_.ended() || !launcher_) return;
  if (!aftermath_) {
    const bool has_containers = (start_.has_inherited_failure() && !launch_.spec().container_image().empty()) ||
                                std::ranges::any_of(containers_, &RankContainer::may_be_listed);
    aftermath_ = std::make_unique<Cleanup>(launch_, *launcher_, containment_,
                                           helper_environment(launch_, master_port_), has_containers);
  }
  aftermath_->step(now);
}

}  // namespace sc
