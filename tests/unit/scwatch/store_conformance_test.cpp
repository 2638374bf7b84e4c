// What every kind of store must do, tested through the Store interface alone.
#include <gmock/gmock.h>

#include "scwatch/store/sqlite_store.hpp"
#include "tests/unit/scwatch/local_etcd.hpp"

namespace sc::test {
namespace {

struct StoreKind {
  std::string name;
  bool is_in_etcd = false;

  friend std::ostream& operator<<(std::ostream& out, const StoreKind& kind) { return out << kind.name; }
};

class StoreConformance : public testing::TestWithParam<StoreKind> {
 protected:
  using Outcome = CommitResult::Outcome;

  void SetUp() override {
    if (GetParam().is_in_etcd) {
      if (!LocalEtcd::is_installed()) return;
      etcd_.emplace();
      ASSERT_TRUE(etcd_->keys().found(0, {}));
    }
    restart();
  }

  // Opens the store again, as a restarted watcher would, and returns what it holds.
  pb::Batch restart() {
    store_.reset();
    store_ = etcd_ ? etcd_->open_store(loop_) : open_sqlite_store(loop_, folder_.path() / "store.db").value();
    return store_->load().value();
  }

  Outcome commit(const pb::Batch& batch, Term term = Term{1}) {
    std::optional<CommitResult> result;
    store_->commit(term, std::make_shared<pb::Batch>(batch),
                   [&](CommitResult given) { result = std::move(given); });
    EXPECT_FALSE(result) << "the answer must come from the loop";
    while (!result) loop_.run_one(1s);
    EXPECT_EQ(result->message.empty(), result->outcome == Outcome::kCommitted) << result->message;
    return result->outcome;
  }

  pb::Batch with_job(std::uint64_t id, pb::JobState state) {
    pb::Batch batch;
    batch.mutable_cluster()->set_version(++version_);
    batch.mutable_cluster()->set_last_job(10);
    batch.mutable_cluster()->set_last_event(10);
    pb::JobView& job = *batch.add_jobs()->mutable_view();
    job.set_id(id);
    job.set_state(state);
    if (state != pb::QUEUED) return batch;
    pb::JobSpec& spec = (*batch.mutable_specs())[id];
    spec.add_argv("true");
    spec.set_ranks(1);
    spec.add_environment("TOKEN=\xff secret");
    return batch;
  }

 private:
  ScratchFolder folder_;
  std::optional<LocalEtcd> etcd_;
  EventLoop loop_;
  std::unique_ptr<Store> store_;
  std::uint64_t version_ = 0;
};

TEST_P(StoreConformance, BeginsEmpty) { EXPECT_EQ(restart().ByteSizeLong(), 0); }

TEST_P(StoreConformance, KeepsWhatWasCommittedWithItsTermAndARepeatChangesNothing) {
  pb::Batch batch = with_job(7, pb::QUEUED);
  batch.add_nodes()->set_name("n1");
  batch.mutable_nodes(0)->set_drained("it's'; DROP TABLE nodes; --");
  batch.add_events()->set_seq(1);
  ASSERT_EQ(commit(batch, Term{4}), Outcome::kCommitted);
  ASSERT_EQ(commit(batch, Term{4}), Outcome::kCommitted);
  batch.mutable_cluster()->set_term(4);
  EXPECT_EQ(restart().SerializeAsString(), batch.SerializeAsString());
}

TEST_P(StoreConformance, ForgetsAnEndedJobsSpecAndDroppedJobs) {
  commit(with_job(1, pb::QUEUED));
  commit(with_job(2, pb::DONE));
  pb::Batch batch = with_job(1, pb::DONE);
  batch.add_dropped_jobs(2);
  commit(batch);
  const pb::Batch kept = restart();
  EXPECT_TRUE(kept.specs().empty());
  EXPECT_EQ(kept.jobs_size(), 1);
}

TEST_P(StoreConformance, ForgetsEventsFromTheStartAndFromTheMiddle) {
  pb::Batch added = with_job(1, pb::DONE);
  for (const std::uint64_t seq : {1U, 2U, 3U, 4U, 5U}) added.add_events()->set_seq(seq);
  added.set_first_kept_event(2);
  commit(added);
  EXPECT_EQ(restart().events_size(), 4);
  pb::Batch dropped = with_job(1, pb::DONE);
  dropped.set_first_kept_event(3);
  dropped.add_dropped_events(4);
  commit(dropped);
  using testing::Property;
  EXPECT_THAT(restart().events(),
              testing::ElementsAre(Property(&pb::Event::seq, 3), Property(&pb::Event::seq, 5)));
}

TEST_P(StoreConformance, RefusesAnOlderTermForGoodAndWritesNothingOfIt) {
  const Term first = term_after(restart());
  ASSERT_EQ(commit(with_job(1, pb::QUEUED), first), Outcome::kCommitted);
  const Term second = term_after(restart());
  ASSERT_GT(second, first);
  ASSERT_EQ(commit(with_job(2, pb::QUEUED), second), Outcome::kCommitted);

  const pb::Batch third = with_job(3, pb::QUEUED);
  EXPECT_EQ(commit(third, first), Outcome::kDeposed);
  EXPECT_EQ(restart().jobs_size(), 2);
  EXPECT_EQ(commit(third, first), Outcome::kDeposed);
  EXPECT_EQ(commit(third, second), Outcome::kCommitted);
}

TEST_P(StoreConformance, KeepsACommitWithThousandsOfRecordsAndMegabytes) {
  pb::Batch batch = with_job(1, pb::QUEUED);
  batch.mutable_specs()->at(1).add_environment(std::string(4 * kMiB, 'x'));
  for (int node = 0; node < 3000; ++node) batch.add_nodes()->set_name(fmt::format("n{}", node));
  ASSERT_EQ(commit(batch), Outcome::kCommitted);
  const pb::Batch kept = restart();
  EXPECT_EQ(kept.nodes_size(), 3000);
  EXPECT_EQ(kept.specs().at(1).environment(1).size(), 4 * kMiB);
}

INSTANTIATE_TEST_SUITE_P(Stores, StoreConformance,
                         testing::Values(StoreKind{"sqlite"}, StoreKind{"etcd", true}),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace sc::test
