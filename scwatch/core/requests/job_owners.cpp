#include "scwatch/core/requests/job_owners.hpp"

namespace sc {
namespace {

// A job outlives its owner's connection briefly if that host closed it, and longer if it only fell silent.
constexpr Duration kOwnerDied = 2s;
constexpr Duration kOwnerCutOff = 60s;

}  // namespace

JobOwners::JobOwners(Context& context, Jobs& jobs) : context_(context), jobs_(jobs) {
  for (const Job& job : jobs.active()) {
    if (!job.spec().detached() && !is_task(job.id())) deadlines_[job.id()] = context.now() + kOwnerCutOff;
  }
}

void JobOwners::claim(JobId job, PeerId peer) {
  const Job* active = jobs_.find(job);
  if (active == nullptr || active->spec().detached() || is_task(job)) return;
  // Connections are numbered as they come. A request may arrive late on one that the owner has left.
  owners_[job] = std::max(owners_[job], peer);
  deadlines_.erase(job);
}

void JobOwners::on_disconnected(PeerId peer, bool by_its_host) {
  for (const auto& [job, owner] : owners_) {
    if (owner != peer || jobs_.find(job) == nullptr) continue;
    deadlines_[job] = context_.now() + (by_its_host ? kOwnerDied : kOwnerCutOff);
    context_.agenda.note_change();
  }
  std::erase_if(owners_, [peer](const auto& entry) { return entry.second == peer; });
}

void JobOwners::cancel_abandoned_jobs() {
  std::erase_if(owners_, [this](const auto& entry) { return jobs_.find(entry.first) == nullptr; });
  for (auto& [id, deadline] : deadlines_) {
    deadline += owed_;
    context_.agenda.wake_at(deadline);
    Job* job = jobs_.find(id);
    if (job != nullptr && context_.now() >= deadline)
      jobs_.cancel(*job, "its `score run` died or lost its connection", false);
  }
  std::erase_if(deadlines_, [this](const auto& entry) { return context_.now() >= entry.second; });
  owed_ = {};
}

}  // namespace sc
