#include "scored/copies/copy_collector.hpp"

#include <map>

#include "scored/attempt/copy_area.hpp"
#include "scored/attempt/job_account.hpp"
#include "scored/copies/old_copies.hpp"

namespace sc {
namespace {

constexpr Duration kLookInterval = 20s;
// This bounds the question. A user has far fewer, unless thousands of jobs are queued.
constexpr std::size_t kMaxJobsPerUser = 20'000;

// Calls `work` for each user's folder, with that user's permissions.
void for_each_user(const Path& copy_dir, const std::string& node,
                   const std::function<void(const std::string& user, const Path& folder)>& work) {
  const auto area = find_copy_area(copy_dir, node);
  if (!area) return;
  for (const std::string& name : list_folder(*area)) {
    if (name.starts_with('.')) continue;
    const std::string user = name == kNoUserFolder ? "" : name;
    if (const auto account = account_for_copies(user)) run_as(*account, [&] { work(user, *area / name); });
  }
}

pb::HeldCopies list_copies(const Path& copy_dir, const std::string& node) {
  pb::HeldCopies held;
  for_each_user(copy_dir, node, [&](const std::string& user, const Path& folder) {
    Words names = list_folder(folder);
    names.resize(std::min(names.size(), kMaxJobsPerUser));
    for (const std::string& name : names) {
      std::uint64_t key = 0;
      std::from_chars(name.data(), name.data() + name.size(), key, 16);
      if (job_folder_in(folder, key) != folder / name) continue;
      pb::HeldCopies::Held& job = *held.add_jobs();
      job.set_owner(user);
      job.set_key(key);
    }
  });
  return held;
}

void collect(const Path& copy_dir, const std::string& node, const pb::HeldCopies& held) {
  const auto now = std::filesystem::file_time_type::clock::now();
  for_each_user(copy_dir, node, [&](const std::string& user, const Path& folder) {
    for (const pb::HeldCopies::Held& job : held.jobs()) {
      if (job.owner() == user) apply_verdict(job_folder_in(folder, job.key()), job.verdict(), now);
    }
    remove_old_copies(folder, now);
  });
}

}  // namespace

CopyCollector::CopyCollector(EventLoop& loop, Path copy_dir, std::string node, Ask ask)
    : copy_dir_(std::move(copy_dir)), node_(std::move(node)), ask_(std::move(ask)), timer_(loop), disk_(loop) {
  look_later();
}

void CopyCollector::look_later() {
  timer_.after(kLookInterval, [this] {
    disk_.run([copy_dir = copy_dir_, node = node_] { return list_copies(copy_dir, node); },
              [this](const pb::HeldCopies& held) {
                awaits_verdicts_ = !held.jobs().empty();
                if (awaits_verdicts_) ask_(held);
                look_later();
              });
  });
}

void CopyCollector::on_verdicts(pb::HeldCopies held) {
  if (!awaits_verdicts_) return;
  awaits_verdicts_ = false;
  disk_.run([copy_dir = copy_dir_, node = node_, held = std::move(held)] { collect(copy_dir, node, held); });
}

}  // namespace sc
