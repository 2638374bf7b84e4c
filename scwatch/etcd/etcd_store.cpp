#include "scwatch/etcd/etcd_store.hpp"

#include <atomic>

#include "libbase/ids.hpp"
#include "libbase/log/log.hpp"
#include "scwatch/etcd/store_image.hpp"
#include "scwatch/store/store_checks.hpp"

namespace sc {

// The copy of the store. Only the commit thread uses it, except for needs_snapshot().
class EtcdStore::Copy {
 public:
  Copy(const EtcdAccess& access, const ClusterKey& key) : keys_(access, key) {}

  // Reads what is new, and returns the store's term as of the last read.
  Result<std::uint64_t> catch_up() {
    for (int reads = 0; reads < kMaxReads; ++reads) {
      const auto page = keys_.read_after(image_.version());
      if (!page) return fail(page.error());
      const pb::EtcdEntry& snapshot = page->snapshot;
      const bool starts_over = generation_ != snapshot.generation() || image_.version() < snapshot.log_after();
      if (auto taken = starts_over ? start_from(snapshot) : apply_log(*page); !taken)
        return fail(taken.error());
      if (!starts_over && page->log.size() < kEtcdPage) return page->term;
    }
    return fail("the store changes faster than it can be read");
  }

  // Returns all that the store holds, from a read that is no older than the start of this term.
  Result<pb::Batch> load(Term term) {
    const auto found = catch_up();
    if (!found) return fail(found.error());
    if (*found < raw(term)) return fail("etcd answered with an old state");
    pb::Batch all = image_.whole();
    if (const auto whole = check_records(all); !whole)
      return fail("the store is damaged: {}", whole.error().message);
    return all;
  }

  CommitResult commit(Term term, const pb::Batch& batch) {
    CommitResult result = keys_.commit(term, batch);
    if (result.outcome != CommitResult::Outcome::kCommitted || batch.cluster().version() <= image_.version())
      return result;
    pb::Batch stamped = batch;
    stamped.mutable_cluster()->set_term(raw(term));
    apply(std::move(stamped));
    return result;
  }

  // A snapshot is due when the log has outgrown the last one, so all snapshots cost no more than all commits.
  bool needs_snapshot() const { return log_bytes_ > std::max<std::size_t>(snapshot_bytes_, kMiB); }

  pb::Batch take_snapshot() {
    pb::Batch all = image_.whole();
    snapshot_bytes_ = all.ByteSizeLong();
    log_bytes_ = 0;
    return all;
  }

 private:
  static constexpr int kMaxReads = 100'000;

  void apply(pb::Batch batch) {
    log_bytes_ += batch.ByteSizeLong();
    image_.apply(std::move(batch));
  }

  Result<> start_from(const pb::EtcdEntry& snapshot) {
    return keys_.open_entry(snapshot).map([&](pb::Batch all) {
      generation_ = snapshot.generation();
      snapshot_version_ = snapshot.version();
      snapshot_bytes_ = all.ByteSizeLong();
      log_bytes_ = 0;
      image_ = {};
      image_.apply(std::move(all));
    });
  }

  Result<> apply_log(const EtcdKeys::Page& page) {
    if (page.snapshot.version() != snapshot_version_) log_bytes_ = 0;
    snapshot_version_ = page.snapshot.version();
    for (const pb::EtcdEntry& entry : page.log) {
      auto batch = keys_.open_entry(entry);
      if (!batch) return fail(batch.error());
      apply(std::move(*batch));
    }
    return {};
  }

  EtcdKeys keys_;
  StoreImage image_;
  std::optional<std::uint32_t> generation_;
  std::uint64_t snapshot_version_ = 0;
  std::atomic<std::size_t> snapshot_bytes_ = 0;
  std::atomic<std::size_t> log_bytes_ = 0;  // Since the last snapshot.
};

EtcdStore::EtcdStore(EventLoop& loop, const EtcdAccess& access, const ClusterKey& key, bool is_ours)
    : is_ours_(is_ours),
      copy_(std::make_shared<Copy>(access, key)),
      swap_keys_(std::make_shared<EtcdKeys>(access, key)),
      snapshot_keys_(std::make_shared<EtcdKeys>(access, key)),
      commit_thread_(loop),
      swap_thread_(loop),
      snapshot_thread_(loop) {}

Result<pb::Batch> EtcdStore::load() { return copy_->load(Term{}); }

void EtcdStore::load(Term term, std::function<void(Result<pb::Batch>)> done) {
  commit_thread_.run([copy = copy_, term] { return copy->load(term); }, std::move(done));
}

void EtcdStore::follow() {
  if (is_following_) return;
  is_following_ = true;
  // A failure only leaves more to read later. The check of the member reports why.
  commit_thread_.run([copy = copy_] { return copy->catch_up(); },
                     [this](const Result<std::uint64_t>& /*term*/) { is_following_ = false; });
}

void EtcdStore::swap_leader(pb::LeaderRecord expected, pb::LeaderRecord desired,
                            std::function<void(Result<pb::LeaderRecord>)> done) {
  swap_thread_.run([keys = swap_keys_, expected = std::move(expected),
                    desired = std::move(desired)] { return keys->swap_leader(expected, desired); },
                   std::move(done));
}

void EtcdStore::commit(Term term, std::shared_ptr<const pb::Batch> batch,
                       std::function<void(CommitResult)> done) {
  commit_thread_.run([copy = copy_, term, batch = std::move(batch)] { return copy->commit(term, *batch); },
                     [this, term, done = std::move(done)](const CommitResult& result) {
                       if (result.outcome == CommitResult::Outcome::kCommitted) write_snapshot_if_due(term);
                       done(result);
                     });
}

void EtcdStore::write_snapshot_if_due(Term term) {
  if (is_writing_snapshot_ || !copy_->needs_snapshot()) return;
  is_writing_snapshot_ = true;
  const auto write = [this, term](pb::Batch all) {
    snapshot_thread_.run([keys = snapshot_keys_, term, all = std::make_shared<pb::Batch>(std::move(all)),
                          compacts = is_ours_] { return keys->write_snapshot(term, *all, compacts); },
                         [this](const Result<>& written) {
                           is_writing_snapshot_ = false;
                           if (!written)
                             log(Level::kWarning, "will shorten the store's log later: {}",
                                 written.error().message);
                         });
  };
  commit_thread_.run([copy = copy_] { return copy->take_snapshot(); }, write);
}

}  // namespace sc
