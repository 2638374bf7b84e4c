#include <sys/stat.h>

#include <gmock/gmock.h>

#include "scwatch/store/store.hpp"
#include "tests/unit/scratch_folder.hpp"

namespace sc::test {
namespace {

using testing::HasSubstr;

class SqliteStore : public testing::Test {
 protected:
  Path file() const { return folder_.path() / "store.db"; }
  void commit(const pb::Batch& batch) const { ASSERT_TRUE(open_sqlite_store(file()).value()->commit(batch)); }
  pb::Batch load() const { return open_sqlite_store(file()).value()->load().value(); }

  static pb::Batch with_job(std::uint64_t id, pb::JobState state) {
    pb::Batch batch;
    batch.mutable_cluster()->set_last_job(10);
    batch.mutable_cluster()->set_last_event(10);
    batch.add_jobs()->mutable_view()->set_id(id);
    batch.mutable_jobs(0)->mutable_view()->set_state(state);
    if (state != pb::QUEUED) return batch;
    pb::JobSpec& spec = (*batch.mutable_specs())[id];
    spec.add_argv("true");
    spec.set_ranks(1);
    spec.add_environment("TOKEN=\xff secret");
    return batch;
  }

 private:
  ScratchFolder folder_;
};

TEST_F(SqliteStore, KeepsWhatWasCommittedInAPrivateFile) {
  pb::Batch batch = with_job(7, pb::QUEUED);
  batch.mutable_cluster()->set_version(3);
  batch.add_nodes()->set_name("n1");
  batch.mutable_nodes(0)->set_drained("it's'; DROP TABLE nodes; --");
  batch.add_events()->set_seq(1);
  commit(batch);
  EXPECT_EQ(load().SerializeAsString(), batch.SerializeAsString());
  struct stat info{};
  ASSERT_EQ(stat(file().c_str(), &info), 0);
  EXPECT_EQ(info.st_mode & 0777U, 0600U);
}

TEST_F(SqliteStore, ForgetsAnEndedJobsEnvironmentAndOldHistory) {
  commit(with_job(1, pb::QUEUED));
  commit(with_job(2, pb::DONE));
  pb::Batch batch = with_job(1, pb::DONE);
  batch.add_dropped_jobs(2);
  for (const std::uint64_t seq : {1U, 2U, 3U}) batch.add_events()->set_seq(seq);
  batch.set_first_kept_event(3);
  commit(batch);
  const pb::Batch kept = load();
  EXPECT_TRUE(kept.specs().empty());
  EXPECT_EQ(kept.jobs_size(), 1);
  EXPECT_EQ(kept.events_size(), 1);
}

TEST_F(SqliteStore, RefusesALaterSchemaAndADamagedFileAndLeavesThemAlone) {
  commit({});
  std::string later = read_file(file()).value();
  later[63] = kSchemaVersion + 1;  // the last byte of user_version in SQLite's header
  for (const auto& [content, complaint] :
       {std::pair{later, "upgrade scwatch"}, {std::string(4096, 'x'), "not a database"}}) {
    ASSERT_TRUE(replace_file(file(), content));
    const auto store = open_sqlite_store(file());
    ASSERT_FALSE(store);
    EXPECT_THAT(store.error().message, HasSubstr(complaint));
    EXPECT_EQ(read_file(file()).value(), content);
  }
}

TEST_F(SqliteStore, RefusesRowsThatDoNotFitTogether) {
  const std::vector<std::pair<const char*, std::function<void(pb::Batch&)>>> damages{
      {"job 7", [](pb::Batch& batch) { batch.clear_specs(); }},
      {"job 7", [](pb::Batch& batch) { (*batch.mutable_specs())[7].Clear(); }},
      {"job 7", [](pb::Batch& batch) { batch.clear_cluster(); }},
      {"job 7", [](pb::Batch& batch) { batch.mutable_jobs(0)->mutable_view()->set_state(pb::RUNNING); }},
      {"row of a job", [](pb::Batch& batch) { batch.clear_jobs(); }},
      {"row of a node", [](pb::Batch& batch) { batch.add_nodes(); }},
      {"event", [](pb::Batch& batch) { batch.add_events(); }}};
  for (const auto& [complaint, damage] : damages) {
    const ScratchFolder folder;
    const auto store = open_sqlite_store(folder.path() / "store.db").value();
    pb::Batch batch = with_job(7, pb::QUEUED);
    damage(batch);
    ASSERT_TRUE(store->commit(batch));
    const auto loaded = store->load();
    ASSERT_FALSE(loaded) << complaint;
    EXPECT_THAT(loaded.error().message, HasSubstr(complaint));
  }
}

}  // namespace
}  // namespace sc::test
