#include "libcomm/auth/view_token.hpp"

#include "libcomm/auth/viewer_identity.hpp"
#include "tests/unit/libcomm/channel_fixture.hpp"

namespace sc::checks {
namespace {

TEST(ViewToken, IsValidOnlyForItsUserItsClusterAndItsTime) {
  const Credentials cluster = credentials(kObserverIdentity);
  const WallTime now = from_unix_ms(1000);
  const Ticket ticket = cluster.issue(ViewerIdentity{"alice", now + 1s}.text());
  EXPECT_TRUE(is_valid_view_token(format_view_token(ticket), cluster, now));
  EXPECT_FALSE(is_valid_view_token(format_view_token(ticket), cluster, now + 1s));
  EXPECT_FALSE(
      is_valid_view_token(format_view_token(ticket), credentials(kObserverIdentity, "another key"), now));
  EXPECT_FALSE(
      is_valid_view_token(format_view_token({ViewerIdentity{"", now + 1s}.text(), ticket.key}), cluster, now));
  EXPECT_FALSE(is_valid_view_token(format_view_token(cluster.issue(kAdminIdentity)), cluster, now));
  for (const char* damaged : {"", ".", "zz.zz", "abc.d", "61.62.63"})
    EXPECT_FALSE(is_valid_view_token(damaged, cluster, now)) << damaged;
}

}  // namespace
}  // namespace sc::checks
