// What the store leaves in its files, and what it does when they are taken from it.
#include <fcntl.h>

#include <condition_variable>
#include <random>

#include <gmock/gmock.h>

#include "scwatch/store/sqlite_file.hpp"
#include "tests/unit/scratch_folder.hpp"

namespace sc::test {
namespace {

namespace fs = std::filesystem;
using testing::Contains;
using testing::HasSubstr;
using testing::IsEmpty;

class StoreOnDisk : public testing::Test {
 protected:
  StoreOnDisk() { start(); }

  Path folder() const { return scratch_.path() / "scwatch"; }
  Path file() const { return folder() / "store.db"; }

  void start() {
    store_.reset();
    fs::create_directories(folder());
    touch_lock();
    store_ = SqliteFile::open(file(), [this](const LogLine& line) {
               const std::scoped_lock lock(mutex_);
               told_.push_back(line.message);
               was_told_.notify_all();
             }).value();
  }

  void touch_lock() const { ASSERT_TRUE(open_file(folder() / "lock", O_WRONLY | O_CREAT)); }

  static std::string token_of(std::uint64_t job) { return fmt::format("<secret {}>", job); }

  static pb::JobSpec spec_of(std::uint64_t job, std::size_t bytes) {
    pb::JobSpec spec;
    spec.add_argv("true");
    spec.set_ranks(2);
    while (spec.environment_size() * token_of(job).size() < bytes) spec.add_environment(token_of(job));
    return spec;
  }

  pb::Batch batch_for(std::uint64_t job, pb::JobState state) {
    pb::Batch batch;
    batch.mutable_cluster()->set_version(++version_);
    batch.mutable_cluster()->set_last_job(10'000);
    batch.add_jobs()->mutable_view()->set_id(job);
    batch.mutable_jobs(0)->mutable_view()->set_state(state);
    return batch;
  }

  Result<> commit(const pb::Batch& batch) {
    const CommitResult result = store_->commit(Term{1}, batch);
    if (result.outcome == CommitResult::Outcome::kCommitted) return {};
    EXPECT_EQ(result.outcome, CommitResult::Outcome::kFailed);
    return fail(Error{result.message});
  }

  Result<> submit(std::uint64_t job, std::size_t bytes = 100) {
    pb::Batch batch = batch_for(job, pb::QUEUED);
    (*batch.mutable_specs())[job] = spec_of(job, bytes);
    return commit(batch);
  }

  Result<> end(std::uint64_t job) { return commit(batch_for(job, pb::DONE)); }

  std::string all_bytes() const {
    std::string bytes;
    for (const auto& name : list_folder(folder())) bytes += read_file(folder() / name).value_or("");
    return bytes;
  }

  bool is_on_disk(std::uint64_t job) const { return all_bytes().find(token_of(job)) != std::string::npos; }

  // Returns what a restart would find after a crash at this moment.
  pb::Batch after_a_crash() const {
    const ScratchFolder copy;
    fs::copy(folder(), copy.path());
    return SqliteFile::open(copy.path() / "store.db", [](const LogLine&) {}).value()->load().value();
  }

  // Writes to the store without erasing what is deleted, and leaves the log as a crash would.
  void write_as_release_0_1_0(const std::function<void(SqliteDatabase&)>& write) {
    store_.reset();
    SqliteDatabase old(file());
    old.execute("PRAGMA secure_delete = OFF; PRAGMA auto_vacuum = NONE; VACUUM");
    write(old);
  }

  Words told() {
    const std::scoped_lock lock(mutex_);
    return std::exchange(told_, {});
  }

  ScratchFolder scratch_;
  std::mutex mutex_;
  std::condition_variable was_told_;
  Words told_;
  std::uint64_t version_ = 0;
  std::unique_ptr<SqliteFile> store_;
};

// Many specs of many sizes make SQLite split and merge its pages.
TEST_F(StoreOnDisk, NoFileHoldsAJobsEnvironmentOnceItsEndIsCommitted) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): every run must be the same
  std::vector<std::uint64_t> jobs;
  for (std::uint64_t job = 1; job <= 120; ++job) {
    ASSERT_TRUE(submit(job, job % 20 == 0 ? 20'000 : 1 + random() % 900));
    jobs.push_back(job);
  }
  std::ranges::shuffle(jobs, random);
  for (const std::uint64_t job : jobs) {
    ASSERT_TRUE(is_on_disk(job));
    ASSERT_TRUE(end(job));
    ASSERT_FALSE(is_on_disk(job)) << job;
  }
  EXPECT_THAT(told(), IsEmpty());
}

TEST_F(StoreOnDisk, TheFirstCommitErasesWhatAnEarlierReleaseOrACrashLeft) {
  ASSERT_TRUE(submit(1));
  write_as_release_0_1_0([](SqliteDatabase& old) {
    old.put("specs", std::uint64_t{2}, spec_of(2, 20'000).SerializeAsString());
    old.remove("specs", std::uint64_t{2});
    old.empty_log();
    old.put("specs", std::uint64_t{3}, spec_of(3, 100).SerializeAsString());
    old.remove("specs", std::uint64_t{3});
  });
  ASSERT_TRUE(replace_file(folder() / "store.db.new", token_of(4)));
  start();
  for (const unsigned job : {2U, 3U, 4U}) ASSERT_TRUE(is_on_disk(job)) << job;
  ASSERT_TRUE(submit(5));
  for (const unsigned job : {2U, 3U, 4U}) EXPECT_FALSE(is_on_disk(job)) << job;
  EXPECT_EQ(after_a_crash().specs().at(1).SerializeAsString(), spec_of(1, 100).SerializeAsString());

  // This release can die between a job's end and emptying the log.
  store_.reset();
  {
    SqliteDatabase crashed(file());
    crashed.execute("PRAGMA secure_delete = ON");
    crashed.put("specs", std::uint64_t{6}, spec_of(6, 100).SerializeAsString());
    crashed.remove("specs", std::uint64_t{6});
  }
  start();
  ASSERT_TRUE(is_on_disk(6));
  ASSERT_TRUE(submit(7));
  EXPECT_FALSE(is_on_disk(6));
}

TEST_F(StoreOnDisk, TheFilesShrinkWithWhatTheyHold) {
  ASSERT_TRUE(submit(1, 2 * kMiB));
  ASSERT_TRUE(end(1));
  EXPECT_LT(all_bytes().size(), 64 * kKiB);
}

TEST_F(StoreOnDisk, ACommitSurvivesWhateverHappenedToTheFiles) {
  const Path log = file().native() + "-wal";
  const std::vector<std::pair<const char*, std::function<void()>>> mishaps{
      {"store.db was deleted", [&] { fs::rename(folder(), scratch_.path() / "moved"); }},
      {"store.db was deleted", [&] { fs::remove(file()); }},
      {"store.db-wal was deleted", [&] { fs::remove(log); }},
      {"lock was deleted", [&] { fs::remove(folder() / "lock"); }},
      {"store.db was changed", [&] { fs::resize_file(file(), 0); }},
      {"store.db-wal was changed", [&] { fs::resize_file(log, 0); }}};
  std::uint64_t jobs = 0;
  for (const auto& [complaint, mishap] : mishaps) {
    ASSERT_TRUE(submit(++jobs));
    mishap();
    ASSERT_TRUE(submit(++jobs));
    EXPECT_THAT(told(), testing::ElementsAre(HasSubstr(complaint)));
    EXPECT_EQ(after_a_crash().specs().size(), jobs) << complaint;
    EXPECT_EQ(lock_file(folder() / "lock", 0s).error().code, EWOULDBLOCK) << complaint;
  }
}

TEST_F(StoreOnDisk, AStoreThatIsPutInItsPlaceIsKeptAside) {
  ASSERT_TRUE(submit(1));
  ASSERT_TRUE(replace_file(file(), "the only backup"));
  ASSERT_TRUE(submit(2));
  EXPECT_EQ(read_file(folder() / "store.db").value().substr(0, 6), "SQLite");
  Words kept;
  for (const auto& name : list_folder(folder())) {
    if (const auto content = read_file(folder() / name / "store.db")) kept.push_back(*content);
  }
  EXPECT_EQ(kept, Words{"the only backup"});
  EXPECT_THAT(told(), Contains(HasSubstr("displaced.")));
  EXPECT_EQ(after_a_crash().specs().size(), 2);
}

TEST_F(StoreOnDisk, CommitsFailWhileAnotherProcessHoldsTheNewFolder) {
  ASSERT_TRUE(submit(1));
  const Path other = scratch_.path() / "other";
  Fd lock = claim_state_folder(other).value();
  ASSERT_EQ(renameat2(AT_FDCWD, other.c_str(), AT_FDCWD, folder().c_str(), RENAME_EXCHANGE), 0);
  const auto refused = submit(2);
  ASSERT_FALSE(refused);
  EXPECT_THAT(refused.error().message, testing::AllOf(HasSubstr("was deleted"), HasSubstr("holds the lock")));
  EXPECT_THAT(list_folder(folder()), testing::ElementsAre("lock"));
  lock.reset();
  ASSERT_TRUE(submit(2));
  EXPECT_EQ(after_a_crash().specs().size(), 2);
}

TEST_F(StoreOnDisk, AnIdleStoreNoticesToo) {
  ASSERT_TRUE(submit(1));
  fs::remove(file());
  std::unique_lock lock(mutex_);
  ASSERT_TRUE(was_told_.wait_for(lock, 60s, [this] { return !told_.empty(); }));
  EXPECT_EQ(after_a_crash().specs().size(), 1);
}

}  // namespace
}  // namespace sc::test
