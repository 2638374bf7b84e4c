// Tests what only the store in etcd does, on a real etcd. store_conformance_test.cpp has the rest.
#include <gmock/gmock.h>

#include "libbase/ids.hpp"
#include "libcomm/tcp/tcp.hpp"
#include "scwatch/core/election/joining.hpp"
#include "scwatch/etcd/sealing.hpp"
#include "scwatch/member/store_folder.hpp"
#include "tests/unit/scwatch/local_etcd.hpp"

namespace sc::test {
namespace {

class InEtcd : public testing::Test {
 protected:
  static constexpr Term kFirstTerm{first_term_of(1)};

  void SetUp() override {
    if (!LocalEtcd::is_installed()) return;
    etcd_.emplace();
    ASSERT_TRUE(etcd_->keys().found(1, {}));
  }

  static pb::Batch with_node(std::uint64_t version, std::size_t bytes = 0) {
    pb::Batch batch;
    batch.mutable_cluster()->set_version(version);
    batch.add_nodes()->set_name(fmt::format("n{}", version % 5));
    batch.mutable_nodes(0)->set_drained(std::to_string(version) + std::string(bytes, 'x'));
    return batch;
  }

  std::optional<LocalEtcd> etcd_;
  EventLoop loop_;
};

TEST_F(InEtcd, OfTwoClaimsOneWinsAndShutsOutTheLastLeaderBeforeItCommits) {
  EtcdKeys keys = etcd_->keys();
  const pb::LeaderRecord nobody = keys.swap_leader({}, {}).value();
  ASSERT_EQ(nobody.term(), raw(kFirstTerm));
  pb::LeaderRecord first = nobody;
  first.set_term(nobody.term() + 1);
  first.set_leader("a");
  pb::LeaderRecord second = first;
  second.set_leader("b");
  EXPECT_EQ(keys.swap_leader(nobody, first)->leader(), "a");
  EXPECT_EQ(keys.swap_leader(nobody, second)->leader(), "a");
  EXPECT_EQ(keys.commit(kFirstTerm, with_node(1)).outcome, CommitResult::Outcome::kDeposed);
  EXPECT_EQ(keys.commit(Term{first.term()}, with_node(1)).outcome, CommitResult::Outcome::kCommitted);
}

TEST_F(InEtcd, ALateCopyOfACommitUndoesNothingAndNoCommitIsSkipped) {
  EtcdKeys keys = etcd_->keys();
  for (const std::uint64_t version : {1U, 2U, 3U, 4U, 5U, 6U, 1U}) keys.commit(kFirstTerm, with_node(version));
  EXPECT_THAT(keys.commit(kFirstTerm, with_node(11)).message, testing::HasSubstr("gone back"));
  EXPECT_EQ(etcd_->open_store(loop_)->load()->nodes(1).drained(), "6");
  pb::LeaderRecord later;
  later.set_term(raw(kFirstTerm) + 1);
  EXPECT_EQ(keys.swap_leader(later, later).error().code, ESTALE);
}

TEST_F(InEtcd, SnapshotsKeepTheLogShortAndAStandbyThatWasAwayCatchesUp) {
  const auto leader = etcd_->open_store(loop_);
  const auto near = etcd_->open_store(loop_);
  const auto away = etcd_->open_store(loop_);
  ASSERT_TRUE(leader->load() && away->load());
  // Each commit has 20 KiB, so this stops with the third snapshot or soon after it.
  std::uint64_t version = 0;
  while (etcd_->keys().read_after(version)->snapshot.log_after() < 100 && version < 2000) {
    bool done = false;
    leader->commit(
        kFirstTerm, std::make_shared<pb::Batch>(with_node(++version, 20 * kKiB)),
        [&](const CommitResult& result) { done = result.outcome == CommitResult::Outcome::kCommitted; });
    for (int turns = 0; !done && turns < 100; ++turns) loop_.run_one(1s);
    ASSERT_TRUE(done && near->load());
  }
  EXPECT_GT(etcd_->keys().read_after(0)->log.at(0).version(), 100);
  const std::string expected = near->load()->SerializeAsString();
  EXPECT_EQ(near->load()->cluster().version(), version);
  EXPECT_TRUE(away->load()->SerializeAsString() == expected);
  EXPECT_TRUE(etcd_->open_store(loop_)->load()->SerializeAsString() == expected);
}

TEST_F(InEtcd, OnlyALaterGenerationReplacesTheStore) {
  EtcdKeys keys = etcd_->keys();
  for (const std::uint64_t version : {1U, 2U, 3U, 4U}) keys.commit(kFirstTerm, with_node(version));
  EXPECT_FALSE(keys.found(1, with_node(3)));
  ASSERT_TRUE(keys.found(2, with_node(3)));
  const pb::Batch all = etcd_->open_store(loop_)->load().value();
  EXPECT_EQ(all.cluster().version(), 3);
  EXPECT_EQ(all.cluster().term(), first_term_of(2));
}

TEST_F(InEtcd, ARequestGetsPastAMemberThatNeverAnswersAndOneThatIsGone) {
  // This listener is bound but never accepts.
  const auto silent = listen_tcp(loop_, {"127.0.0.1", 0}).value();
  EtcdAccess access = etcd_->access;
  access.endpoints = {
      {"127.0.0.1", silent->port()}, etcd_client_address(find_spare_ports().value()), access.endpoints[0]};
  EXPECT_EQ(EtcdKeys(access, etcd_->key).find_generation().value(), 1U);
}

TEST_F(InEtcd, TheCertificatesOfAnotherKeyOrAnotherStoreOpenNothing) {
  for (EtcdAccess access :
       {own_etcd_access(Config(), ClusterKey(random_bytes(32)), 1), own_etcd_access(Config(), etcd_->key, 2)}) {
    access.endpoints = etcd_->access.endpoints;
    access.authority = etcd_->access.authority;
    EXPECT_FALSE(EtcdKeys(access, etcd_->key).find_generation());
  }
}

TEST(StoreFolder, AFileThatACrashLeftBehindNeverStandsInForALostMember) {
  const ScratchFolder scratch;
  const StoreFolder folder(Config{.state_dir = scratch.path()});
  ASSERT_TRUE(make_private_folder(folder.path()));
  ASSERT_TRUE(folder.write_sqlite({}));
  EXPECT_EQ(folder.holding()->kind(), pb::Holding::SQLITE);
  pb::Holding member;
  member.set_kind(pb::Holding::MEMBER);
  member.set_generation(1);
  member.set_id(7);
  ASSERT_TRUE(folder.set_holding(member));
  EXPECT_EQ(folder.holding()->kind(), pb::Holding::NOTHING);
}

TEST(Sealing, OpensOnlyUnchangedAndUnderTheSameKeyAndLabel) {
  const ClusterKey key(random_bytes(32));
  for (const std::size_t size : {0U, 1U, 2U, 47U, 200U}) {
    const std::string plain = random_bytes(size);
    std::string sealed = from_base64(to_base64(seal(key, "one", plain))).value();
    EXPECT_EQ(unseal(key, "one", sealed), plain);
    EXPECT_FALSE(unseal(key, "two", sealed));
    EXPECT_FALSE(unseal(ClusterKey(random_bytes(32)), "one", sealed));
    sealed.back() ^= 1;
    EXPECT_FALSE(unseal(key, "one", sealed));
  }
}

}  // namespace
}  // namespace sc::test
