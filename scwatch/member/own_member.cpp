#include "scwatch/member/own_member.hpp"

#include <algorithm>

#include "libbase/log/log.hpp"
#include "libbase/time/backoff.hpp"
#include "libbase/time/clock.hpp"
#include "scwatch/member/etcd_access.hpp"

namespace sc {
namespace {

constexpr Duration kStartLimit = 1min;
constexpr Duration kCheckLimit = 2s;
// A learner that lives has started by then, or has given up. Removing it sooner could make two evict each
// other.
constexpr Duration kLearnerLimit = kStartLimit;
constexpr Duration kLeaderlessLimit = 8s;
constexpr Backoff kRestartPause{100ms, 5s};
// A member that fails to start this often in a row is taken to be damaged.
constexpr unsigned kMaxFailedStarts = 5;
// etcd sets 64 MB aside for each of two files of its log, and exits when it cannot.
constexpr std::uintmax_t kNeededBytes = 256 * kMiB;

// etcd elects a new leader within twice this time, while the standbys wait for T/3.
Duration election_timeout_for(Duration timeout) { return std::clamp<Duration>(timeout / 10, 150ms, 1s); }

}  // namespace

OwnMember::OwnMember(const Config& config, const WatcherConfig& own, const ClusterKey& key, std::uint64_t id)
    : config_(config),
      own_(own),
      id_(id),
      folder_(config),
      access_(own_etcd_access(config, key, id)),
      local_(access_at({local_endpoint(own.addresses)})),
      others_(access_at(other_endpoints(config, own))),
      keys_(access_at({local_endpoint(own.addresses)}), key) {}

EtcdAccess OwnMember::access_at(std::vector<Address> endpoints) const {
  EtcdAccess access = access_;
  access.endpoints = std::move(endpoints);
  return access;
}

Result<> OwnMember::start(EtcdLaunch::Mode mode, Words members) {
  auto started = EtcdProcess::start({mode, own_.name, folder_.member_folder(id_), access_, own_.addresses,
                                     std::move(members), election_timeout_for(config_.watch.timeout)});
  if (!started) return fail(started.error());
  process_ = std::move(*started);
  return {};
}

bool OwnMember::has_room_on_disk() const {
  std::error_code unknown;
  return std::filesystem::space(folder_.path(), unknown).available >= kNeededBytes;
}

Result<> OwnMember::start_alone() {
  // A founding that failed has left a folder with another id.
  const std::uint64_t needed = folder_.holding().value_or(pb::Holding()).id();
  for (const std::string& name : list_folder(folder_.path())) {
    if (name.starts_with("etcd-") && folder_.path() / name != folder_.member_folder(needed))
      remove_tree(folder_.path() / name);
  }
  return start(EtcdLaunch::Mode::kFound).and_then([this] {
    return process_->await_start(local_, kStartLimit);
  });
}

bool OwnMember::is_ours(const EtcdMember& member) const {
  return member.name == own_.name ||
         std::ranges::find_first_of(member.peer_urls, peer_urls_of(own_.addresses)) != member.peer_urls.end();
}

// A member that has lost its data has forgotten how it voted, so it must come back as a new one. And etcd takes
// one learner at a time, so one that has died must not block the way.
Result<> OwnMember::make_room_to_join() {
  const auto members = others_.members();
  if (!members) return fail(members.error());
  for (const EtcdMember& member : *members) {
    if (!is_ours(member) && !member.is_learner) continue;
    const TimePoint first_seen = learners_.try_emplace(member.id, boot_now()).first->second;
    if (!is_ours(member) && boot_now() < first_seen + kLearnerLimit) return fail("another watcher joins first");
    if (auto removed = others_.remove_member(member.id); !removed) return removed;
  }
  learners_.clear();
  return {};
}

Result<> OwnMember::join() {
  process_.reset();
  remove_tree(folder_.member_folder(id_));
  if (!has_room_on_disk())
    return fail("its etcd member needs {} free in {}", format_size(kNeededBytes), folder_.path().native());
  const auto members =
      make_room_to_join().and_then([this] { return others_.add_learner(peer_urls_of(own_.addresses)); });
  if (!members) return fail("it has yet to join the store: {}", members.error().message);
  Words named_urls;
  for (const EtcdMember& member : *members) {
    const std::string name = is_ours(member) ? own_.name : member.name;
    for (const std::string& url : member.peer_urls) named_urls.push_back(fmt::format("{}={}", name, url));
  }
  log(Level::kInfo, "joining the other watchers' store");
  return start(EtcdLaunch::Mode::kJoin, std::move(named_urls)).and_then([this] {
    return process_->await_start(local_, kStartLimit);
  });
}

Result<> OwnMember::keep(bool hears_majority) {
  if (!hears_majority) leaderless_since_ = kNever;
  // etcd 3.5 clings for minutes to a connection whose path is gone, although the watchers have found another.
  if (boot_now() - kLeaderlessLimit > leaderless_since_) {
    log(Level::kWarning, "restarting this host's etcd member, which has found no leader for {}",
        format_duration(kLeaderlessLimit));
    leaderless_since_ = kNever;
    process_.reset();
  }
  if (process_ && process_->has_ended()) {
    why_ended_ = process_->last_words();
    process_.reset();
    next_start_ = boot_now() + kRestartPause.delay(failed_starts_);
    ++failed_starts_;
  }
  if (!process_) return restart();
  process_->trim_output();
  return check();
}

Result<> OwnMember::restart() {
  if (failed_starts_ >= kMaxFailedStarts && boot_now() >= next_start_ && has_room_on_disk()) {
    // If the others can answer a read without this member, they have a majority, and so all that it knew.
    if (others_.transact({.then = {EtcdOperation::get("/")}}, kCheckLimit)) {
      log(Level::kWarning, "replacing this host's etcd member, which keeps ending: {}", why_ended_);
      remove_tree(folder_.member_folder(id_));
      return fail("its etcd member is being replaced");
    }
  }
  if (boot_now() >= next_start_) {
    if (auto started = start(EtcdLaunch::Mode::kJoin); !started) return started;
  }
  if (why_ended_.empty()) return fail("its etcd member is starting");
  return fail("its etcd member has ended{}: {}", has_room_on_disk() ? "" : ", and the disk is full",
              why_ended_);
}

Result<> OwnMember::check() {
  const auto status = local_.status(kCheckLimit);
  if (!status && !why_ended_.empty())
    return fail("its etcd member has ended, and is not back yet: {}", why_ended_);
  if (!status) return fail("its etcd member does not answer");
  failed_starts_ = 0;
  why_ended_.clear();
  leaderless_since_ = status->has_leader ? kNever : std::min(leaderless_since_, boot_now());
  if (!status->has_leader) return fail("its etcd member has no majority");
  if (status->is_learner && !others_.promote(status->member_id)) return fail("its etcd member is catching up");
  if (!status->errors.empty()) return fail("its etcd member reports: {}", sc::join(status->errors, "; "));
  // Only a member that is in touch with a majority, and is not far behind it, can answer a read.
  const auto generation = keys_.find_generation(kCheckLimit);
  if (!generation) return fail("its etcd member is cut off from the others, or a disk is slow");
  if (!*generation) return fail("its etcd has no store for this cluster key; put the earlier key back");
  // Compaction frees space inside the member's file, and only this gives it back to the disk.
  if (status->file_bytes > (4 * status->used_bytes) + (64 * kMiB)) return local_.defragment();
  return has_right_urls_ ? Result<>() : correct_peer_urls();
}

// The others dial the addresses that etcd has stored, so a change in the config must get there.
Result<> OwnMember::correct_peer_urls() {
  const auto members = local_.members();
  if (!members) return fail(members.error());
  const Words urls = peer_urls_of(own_.addresses);
  for (const EtcdMember& member : *members) {
    if (member.name != own_.name || std::ranges::is_permutation(member.peer_urls, urls)) continue;
    if (auto corrected = local_.set_peer_urls(member.id, urls); !corrected) return corrected;
  }
  has_right_urls_ = true;
  return {};
}

}  // namespace sc
