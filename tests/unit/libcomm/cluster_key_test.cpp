// Tests the cluster key's file, and the keys that are derived from it.
#include "libcomm/auth/cluster_key.hpp"

#include <sys/stat.h>

#include "tests/unit/libbase/checks.hpp"
#include "tests/unit/scratch_folder.hpp"

namespace sc::checks {
namespace {

class ClusterKeyFile : public testing::Test {
 protected:
  std::string admin_key() const { return must(ClusterKey::load(file_)).derive(kAdminIdentity); }

  test::ScratchFolder folder_;
  Path file_ = folder_.path() / "cluster.key";
};

TEST_F(ClusterKeyFile, EachNewKeyDiffersAndNoneIsOverwritten) {
  must(ClusterKey::generate(file_));
  const std::string first = admin_key();
  EXPECT_TRUE(fails_with(ClusterKey::generate(file_), "already exists"));
  EXPECT_EQ(admin_key(), first);
  remove_tree(file_);
  must(ClusterKey::generate(file_));
  EXPECT_NE(admin_key(), first);
}

TEST_F(ClusterKeyFile, AnEditorsLineEndIsNotPartOfTheKey) {
  const std::string secret(64, 'a');
  must(replace_file(file_, secret + "\r\n"));
  EXPECT_EQ(admin_key(), ClusterKey(secret).derive(kAdminIdentity));
}

TEST_F(ClusterKeyFile, SaysWhyAKeyIsRefused) {
  EXPECT_TRUE(fails_with(ClusterKey::load(file_), "score keygen " + file_.native()));
  EXPECT_TRUE(fails_with(ClusterKey::load(folder_.path()), "Is a directory"));
  must(replace_file(file_, "password\n"));
  EXPECT_TRUE(fails_with(ClusterKey::load(file_), "too short"));
  for (const mode_t mode : {0640U, 0604U}) {
    ASSERT_EQ(chmod(file_.c_str(), mode), 0);
    EXPECT_TRUE(fails_with(ClusterKey::load(file_), "chmod 600 " + file_.native()));
  }
}

TEST(ClusterKey, EachIdentityHasItsOwnKey) {
  const ClusterKey key("secret");
  EXPECT_EQ(key.derive("a").size(), 32U);
  EXPECT_EQ(key.derive("a"), key.derive("a"));
  EXPECT_NE(key.derive("a"), key.derive("b"));
}

TEST(ClusterKey, ANodeCannotBeNamedIntoARole) {
  EXPECT_NE(node_identity("watcher"), kWatcherIdentity);
  EXPECT_EQ(node_named_by(node_identity("watcher")), "watcher");
  EXPECT_FALSE(node_named_by(kWatcherIdentity));
}

}  // namespace
}  // namespace sc::checks
