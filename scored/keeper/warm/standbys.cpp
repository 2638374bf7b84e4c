#include "scored/keeper/warm/standbys.hpp"

#include <algorithm>
#include <csignal>
#include <ranges>

#include "libcomm/job/job_spec.hpp"
#include "libcomm/job/plan.hpp"
#include "scored/attempt/job_account.hpp"
#include "scored/container/docker_arguments.hpp"
#include "scored/keeper/launch/copier_process.hpp"
#include "scored/keeper/launch/host_variables.hpp"
#include "scored/keeper/launch/rank_environment.hpp"

namespace sc {
namespace {

// The order comes while the ranks of the attempt before are starting, which must not wait for a CPU.
constexpr Duration kStandbyDelay = 1s;
// Without a memory guard too, standbys never take the last of a host's memory.
constexpr std::uint64_t kMemoryShareLeftFree = 20;

// Returns the variables as the rank's Python gets them.
Variables as_seen_by_rank(const pb::JobSpec& spec, const Words& environment) {
  const Words arguments(spec.container_arguments().begin(), spec.container_arguments().end());
  Variables variables;
  for (const std::string& entry :
       has_containers(spec) ? container_variables(environment, arguments) : environment)
    set_entry(variables, entry);
  return variables;
}

std::string last_words_in(const Fd& pipe) {
  set_nonblocking(pipe.get());
  std::string text(64 * kKiB, '\0');
  text.resize(static_cast<std::size_t>(std::max<ssize_t>(read(pipe.get(), text.data(), text.size()), 0)));
  return printable(split(trim(text), '\n').back(), 200);
}

}  // namespace

void Standbys::on_order(pb::KeeperStart order, TimePoint now) {
  if (!order_.has_launch()) {
    order_ = std::move(order);
    starts_at_ = now + kStandbyDelay;
    if (const auto prepared = prepare(); !prepared) give_up(prepared.error().message);
    return;
  }
  const Words before(launch().standby().imports().begin(), launch().standby().imports().end());
  const Words after(order.launch().standby().imports().begin(), order.launch().standby().imports().end());
  *order_.mutable_launch()->mutable_standby()->mutable_imports() = order.launch().standby().imports();
  if (after == before || !memory_) return;
  // A script that has been changed may no longer want what they have imported.
  if (std::ranges::mismatch(before, after).in1 != before.end()) {
    for (std::uint32_t local = 0; local < own_ranks(launch()).count; ++local) drop(local);
  }
  for (Standby& standby : standbys_ | std::views::values) {
    standby.link.send_imports(after);
    ++standby.unfinished_lists;
  }
}

Result<> Standbys::prepare() {
  pb::JobSpec& spec = *order_.mutable_launch()->mutable_spec();
  auto account = account_for(spec.user());
  if (!account) return fail(account.error());
  fit_variables_to_host(spec, *account);
  if (spec.has_folders()) {
    if (const auto folder = prepare_job_folder(launch(), *account, spec); !folder) return fail(folder.error());
  }
  auto launcher = RankLauncher::make(order_, rank_oom_score_, std::move(*account));
  if (!launcher) return fail(launcher.error());
  launcher_ = std::move(*launcher);
  // As a guarded job does, this makes the others wait a moment before one of them is killed.
  const auto host = read_host_memory();
  memory_.emplace(std::max(launch().min_free_memory(), host ? host->total / kMemoryShareLeftFree : 0), false);
  return {};
}

void Standbys::step(TimePoint now) {
  if (!memory_) return;
  const auto reading = memory_->step(Containment({}, getpid()), now);
  if (reading && (memory_->is_short() || memory_->is_any_job_short()))
    trouble_ = "the node was short of memory";
  for (RankContainer& container : containers_ | std::views::values) container.step(true, now);
  if (!trouble_.empty()) return give_up(std::exchange(trouble_, {}));

  // They start one after another, so that they never take more than one CPU.
  if (now >= starts_at_) starts_at_ = kNever;
  if (starts_at_ != kNever || standbys_.size() == own_ranks(launch()).count || !have_imported_all()) return;
  if (const auto started = start(static_cast<std::uint32_t>(standbys_.size())); !started)
    give_up(started.error().message);
}

bool Standbys::have_imported_all() const {
  return std::ranges::all_of(standbys_, [](const auto& entry) { return entry.second.unfinished_lists == 0; });
}

Result<> Standbys::start(std::uint32_t local_rank) {
  // Any first rank on a node may turn out to be the one that gets the input.
  auto channels = open_channels(launch().spec(), local_rank == 0, offers_pmi(launch()));
  if (!channels) return fail(channels.error());
  has_started_any_ = true;
  Standby& standby = standbys_[local_rank];
  standby.environment = to_entries(rank_variables(launch(), local_rank, ""));
  RankStreams streams = copy_of(channels->ranks_ends);
  standby.channels = std::move(*channels);

  Words command(launch().spec().argv().begin(), launch().spec().argv().end());
  Words environment = standby.environment;
  auto link = standby.link.open(WarmLink::Role::kStandby, command, environment);
  if (!link) return fail(link.error());
  streams.warm = std::move(*link);
  standby.link.send_imports({launch().standby().imports().begin(), launch().standby().imports().end()});
  const cpu_set_t cpus = cpus_of(launch(), local_rank);
  if (!has_containers(launch().spec()))
    return launcher_->start(0, command, environment, cpus, streams).map([&](pid_t pid) { standby.pid = pid; });

  // The closing of its link tells of its end.
  RankContainer::Handlers handlers{[this](const pb::Failure& failure) { trouble_ = failure.text(); },
                                   [](int /*wait_status*/) {}, [] {}};
  return containers_
      .try_emplace(local_rank, launch(), own_ranks(launch()).first + local_rank, *launcher_,
                   std::move(handlers))
      .first->second.start(launch().standby().image(), command, environment, cpus, std::move(streams));
}

void Standbys::watch(PollSet& ready) {
  for (auto& [local_rank, standby] : standbys_)
    standby.link.watch(ready,
                       [this, local = local_rank](const WarmPacket& packet) { on_packet(local, packet); });
  for (RankContainer& container : containers_ | std::views::values) container.watch(ready);
}

TimePoint Standbys::next_deadline() const {
  return memory_ ? std::min(starts_at_, memory_->next_deadline()) : kNever;
}

void Standbys::on_packet(std::uint32_t local_rank, const WarmPacket& packet) {
  Standby& standby = standbys_.at(local_rank);
  if (packet.kind == 'C') trouble_ = printable(packet.text);
  if (packet.kind == 0 && trouble_.empty() && standby.channels) {
    const std::string words = last_words_in(standby.channels->outputs.back());
    trouble_ = "its standby ended" + (words.empty() ? "" : ": " + words);
  }
  if (packet.kind != 'R' || standby.unfinished_lists == 0) return;
  --standby.unfinished_lists;
  if (standbys_.size() < own_ranks(launch()).count || !have_imported_all()) return;
  news_.push_back(fmt::format("the standbys for attempt {} are ready", launch().earlier_attempts() + 1));
}

void Standbys::on_child_exit(pid_t pid, int wait_status) {
  for (RankContainer& container : containers_ | std::views::values) container.on_child_exit(pid, wait_status);
  for (Standby& standby : standbys_ | std::views::values) {
    if (standby.pid == pid) standby.pid = 0;
  }
}

// A container ends when its keeper's socket closes. One that is starting ends as soon as it has started, and
// Docker then removes it, which it would not do if its client were killed halfway.
void Standbys::drop(std::uint32_t local_rank) {
  containers_.erase(local_rank);
  const auto standby = standbys_.extract(local_rank);
  if (!standby || standby.mapped().pid == 0) return;
  Pids family = descendants_of({standby.mapped().pid});
  family.insert(family.begin(), standby.mapped().pid);
  signal_processes(family, SIGKILL);
}

void Standbys::drop_all() {
  while (!standbys_.empty()) drop(standbys_.begin()->first);
  memory_.reset();
}

void Standbys::give_up(const std::string& why) {
  drop_all();
  why_none_ = why;
  news_.push_back("its standbys are dropped, because " + why);
}

void Standbys::on_attempt(const pb::Launch& attempt) {
  memory_.reset();
  if (!trouble_.empty()) give_up(std::exchange(trouble_, {}));
  if (standbys_.empty()) return;
  const auto has_same_gpus = [](const pb::Seat& one, const pb::Seat& other) {
    return std::ranges::equal(one.gpus(), other.gpus());
  };
  // A container keeps the GPUs that it was started with.
  if (!std::ranges::equal(attempt.seats(), launch().seats(), has_same_gpus))
    return give_up("it has other GPUs than foreseen");
  while (standbys_.size() > own_ranks(attempt).count) drop(standbys_.rbegin()->first);
}

std::optional<RankChannels> Standbys::take_channels(std::uint32_t local_rank) {
  return standbys_.contains(local_rank) ? std::exchange(standbys_.at(local_rank).channels, {}) : std::nullopt;
}

Result<Standbys::Promoted> Standbys::promote(std::uint32_t local_rank, const RankFacts& facts) {
  if (!standbys_.contains(local_rank)) return fail(Error{why_none_});
  const auto refuse = [&](const char* why) {
    drop(local_rank);
    return fail(Error{why});
  };
  const cpu_set_t cpus = cpus_of(launch(), local_rank);
  if (CPU_EQUAL(&cpus, &facts.cpus) == 0) return refuse("it has other cores than foreseen");
  if (facts.image != launch().standby().image()) return refuse("its image has changed");
  if (containers_.contains(local_rank) && !containers_.at(local_rank).runs())
    return refuse("its standby's container had not started");
  Standby& standby = standbys_.at(local_rank);
  const bool is_alive = standby.pid != 0 || containers_.contains(local_rank);
  if (!is_alive || !standby.link.send_attempt(as_seen_by_rank(launch().spec(), standby.environment),
                                              as_seen_by_rank(launch().spec(), facts.environment),
                                              facts.records_if_cold, facts.gets_input)) {
    return refuse("its standby has ended");
  }
  Promoted promoted{standby.pid, containers_.extract(local_rank), std::move(standby.link)};
  standbys_.erase(local_rank);
  return promoted;
}

}  // namespace sc
