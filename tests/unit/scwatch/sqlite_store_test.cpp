// What is particular to the SQLite store. store_conformance_test.cpp has what every store must do.
#include <sys/stat.h>

#include <gmock/gmock.h>

#include "scwatch/store/sqlite_file.hpp"
#include "tests/unit/scratch_folder.hpp"

namespace sc::test {
namespace {

using testing::HasSubstr;

class SqliteStore : public testing::Test {
 protected:
  Path file() const { return folder_.path() / "store.db"; }
  static Result<std::unique_ptr<SqliteFile>> open(const Path& path) {
    return SqliteFile::open(path, [](const LogLine&) {});
  }
  void commit(const pb::Batch& batch) const {
    ASSERT_EQ(open(file()).value()->commit(Term{1}, batch).message, "");
  }

  static pb::Batch with_job(std::uint64_t id) {
    pb::Batch batch;
    batch.mutable_cluster()->set_last_job(10);
    batch.mutable_cluster()->set_last_event(10);
    batch.add_jobs()->mutable_view()->set_id(id);
    pb::JobSpec& spec = (*batch.mutable_specs())[id];
    spec.add_argv("true");
    spec.set_ranks(1);
    return batch;
  }

 private:
  ScratchFolder folder_;
};

TEST_F(SqliteStore, KeepsItsFilePrivate) {
  commit(with_job(7));
  struct stat info{};
  ASSERT_EQ(stat(file().c_str(), &info), 0);
  EXPECT_EQ(info.st_mode & 0777U, 0600U);
}

TEST_F(SqliteStore, OpensAStoreOfRelease010WholeAndTakesItsFirstTerm) {
  ASSERT_TRUE(replace_file(file(), read_file(SCOREWATCH_SOURCE_DIR "/tests/stores/0.1.0.db").value()));
  pb::Batch stored = open(file()).value()->load().value();
  EXPECT_EQ(stored.jobs_size(), 5);
  EXPECT_EQ(term_after(stored), Term{1});
  pb::Batch first;
  *first.mutable_cluster() = stored.cluster();
  commit(first);
  stored.mutable_cluster()->set_term(1);
  pb::Batch reloaded = open(file()).value()->load().value();
  // The order of a map's entries on the wire is not fixed, so the specs are compared apart.
  EXPECT_EQ(reloaded.specs_size(), stored.specs_size());
  stored.clear_specs();
  reloaded.clear_specs();
  EXPECT_EQ(reloaded.SerializeAsString(), stored.SerializeAsString());
}

TEST_F(SqliteStore, RefusesALaterSchemaAndADamagedFileAndLeavesThemAlone) {
  commit({});
  std::string later = read_file(file()).value();
  later[63] = kSchemaVersion + 1;  // This is the last byte of user_version in SQLite's header.
  for (const auto& [content, complaint] :
       {std::pair{later, "upgrade scwatch"}, {std::string(4096, 'x'), "not a database"}}) {
    ASSERT_TRUE(replace_file(file(), content));
    const auto store = open(file());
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
      {"job 8",
       [](pb::Batch& batch) {
         batch.MergeFrom(with_job(8));
         for (auto& job : *batch.mutable_jobs()) {
           job.mutable_view()->set_state(pb::RUNNING);
           job.mutable_view()->add_attempts()->add_plan();
         }
       }},
      {"row of a job", [](pb::Batch& batch) { batch.clear_jobs(); }},
      {"row of a node", [](pb::Batch& batch) { batch.add_nodes(); }},
      {"event", [](pb::Batch& batch) { batch.add_events(); }}};
  for (const auto& [complaint, damage] : damages) {
    const ScratchFolder folder;
    const auto store = open(folder.path() / "store.db").value();
    pb::Batch batch = with_job(7);
    damage(batch);
    ASSERT_EQ(store->commit(Term{1}, batch).message, "");
    const auto loaded = store->load();
    ASSERT_FALSE(loaded) << complaint;
    EXPECT_THAT(loaded.error().message, HasSubstr(complaint));
  }
}

}  // namespace
}  // namespace sc::test
