// The keeper's part in the all-gather among an attempt's nodes, and in MPI's start-up through PMI and PMIx.
#include <sys/socket.h>

#include <array>

#include "libcomm/job/job_spec.hpp"
#include "libcomm/job/plan.hpp"
#include "scored/attempt/attempt_files.hpp"
#include "scored/keeper/keeper.hpp"

namespace sc {

PmixService::Handlers Keeper::pmix_handlers() {
  return {.on_ready = [this] { core_.on_pmix_ready(); },
          .on_work = [this](const PmiWork& work) { carry_out(work, Waiter::kPmix); },
          .on_exit = [this](std::string_view how) { core_.on_pmix_failed(how, boot_now()); }};
}

void Keeper::open_pmix_port() {
  const auto opened = pmix_->open_port();
  if (!opened) core_.on_pmix_failed(opened.error().message, boot_now());
}

void Keeper::start_pmix_server() {
  const auto started = pmix_->start_server();
  if (started) return;
  core_.on_pmix_failed("did not start: " + started.error().message, boot_now());
  // No SIGCHLD will come, so the core would otherwise never learn that there may be no process.
  reap();
}

void Keeper::read_pmi(std::uint32_t local_rank) {
  Fd& socket = ranks_[local_rank].pmi;
  if (!socket) return;
  std::array<char, 4096> buffer{};
  const ssize_t count = recv(socket.get(), buffer.data(), buffer.size(), MSG_DONTWAIT);
  if (count > 0) {
    carry_out(pmi_.on_bytes(local_rank, {buffer.data(), static_cast<std::size_t>(count)}), Waiter::kPmi);
  } else if (count == 0 || errno != EAGAIN) {
    socket.reset();
  }
}

void Keeper::carry_out(const PmiWork& work, Waiter from) {
  for (const std::string& value : work.published) mpich_files_.note_published(value);
  for (const auto& [local_rank, line] : work.replies) {
    Fd& socket = ranks_[local_rank].pmi;
    const ssize_t sent = send(socket.get(), line.data(), line.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    // A PMI client reads each reply before it asks again, so a full socket means that the rank is no client.
    if (sent != std::ssize(line)) socket.reset();
  }
  if (work.fault) {
    const std::uint32_t rank = core_.rank_of(work.fault->local_rank);
    core_.on_failure(make_failure(pb::Failure::RANK, work.fault->exit_code,
                                  fmt::format("rank {} on {} {}", rank, launch_.node(), work.fault->what),
                                  to_stamp(boot_now()), rank));
  }
  if (work.contribution) contribute(*work.contribution, from);
}

void Keeper::contribute(std::string part, Waiter waiter) {
  open_rounds_.push_back(waiter);
  pb::Exchange exchange;
  exchange.set_attempt_id(launch_.attempt_id());
  exchange.set_round(core_.join_round(boot_now()));
  exchange.add_parts(std::move(part));
  if (row_count(launch_) == 1) {
    on_gathered(exchange);
  } else {
    link_.contribute(exchange);
  }
}

void Keeper::on_gathered(const pb::Exchange& everyone) {
  const bool was_awaited = core_.on_gathered(everyone, boot_now());
  if (!was_awaited) return;
  const Waiter waiter = open_rounds_.front();
  open_rounds_.pop_front();
  if (waiter == Waiter::kPmi) carry_out(pmi_.on_gathered(everyone), waiter);
  if (waiter == Waiter::kPmix) pmix_->on_gathered(everyone);
}

// Notes which shared memory files the ranks hold open. It must run before they are signalled, and runs once.
void Keeper::find_open_mpich_files() {
  if (searched_open_files_ || !pmix_) return;
  if (pmi_.served_space().empty() && pmix_->served_namespace().empty()) return;
  searched_open_files_ = true;
  mpich_files_.note_open_files(containment_.processes());
}

void Keeper::remove_mpi_files() {
  remove_tree(mpi_folder(mark_));
  if (!pmix_) return;
  for (const std::string& world : {pmi_.served_space(), pmix_->served_namespace()}) {
    if (world.empty()) continue;
    mpich_files_.note_world(world);
    mpich_files_.remove(launcher_->uid());
  }
}

}  // namespace sc
