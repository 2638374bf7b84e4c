#include "scwatch/core/requests/permissions.hpp"

#include <gtest/gtest.h>

#include "libcomm/auth/user_identity.hpp"

namespace sc {
namespace {

class Permissions : public testing::Test {
 protected:
  Context context_{{}, {}, 1, {}};
  Nodes nodes_{context_, {}};
  Leases leases_{context_, nodes_};
  Jobs jobs_{context_, nodes_, leases_, {}};
};

TEST_F(Permissions, AUsersClaimsAboutThemselvesAreReplaced) {
  pb::Request request;
  request.set_who("root@head");
  request.mutable_submit()->mutable_user()->set_name("root");
  request.mutable_submit()->mutable_user()->set_holds_key(true);
  const auto allowed = authorize(jobs_, {UserIdentity{"bob", {}}.text(), "10.0.0.2:4711"}, request);
  ASSERT_TRUE(allowed);
  EXPECT_EQ(allowed->who(), "bob at 10.0.0.2:4711");
  EXPECT_EQ(allowed->submit().user().name(), "bob");
  EXPECT_FALSE(allowed->submit().user().holds_key());
}

TEST_F(Permissions, OnlyUsersAndKeyHoldersMaySubmit) {
  pb::Request request;
  request.mutable_submit();
  for (const char* identity : {"observer", "user/", "user/1/", "user/x/bob", "stranger"}) {
    EXPECT_FALSE(authorize(jobs_, {identity}, request)) << identity;
  }
}

}  // namespace
}  // namespace sc
