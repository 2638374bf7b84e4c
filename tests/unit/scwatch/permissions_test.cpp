#include "scwatch/core/permissions.hpp"

#include <gtest/gtest.h>

#include "libbase/os/random.hpp"
#include "libcomm/auth/user_identity.hpp"

namespace sc {
namespace {

Cluster empty_cluster() { return {.random = std::mt19937_64(random_id())}; }

TEST(Permissions, AUsersClaimsAboutThemselvesAreReplaced) {
  pb::Request request;
  request.set_who("root@head");
  request.mutable_submit()->mutable_user()->set_name("root");
  request.mutable_submit()->mutable_user()->set_holds_key(true);
  const auto allowed = authorize(empty_cluster(), {UserIdentity{"bob", {}}.text(), "10.0.0.2:4711"}, request);
  ASSERT_TRUE(allowed);
  EXPECT_EQ(allowed->who(), "bob at 10.0.0.2:4711");
  EXPECT_EQ(allowed->submit().user().name(), "bob");
  EXPECT_FALSE(allowed->submit().user().holds_key());
}

TEST(Permissions, OnlyUsersAndKeyHoldersMaySubmit) {
  pb::Request request;
  request.mutable_submit();
  for (const char* identity : {"observer", "user/", "user/1/", "user/x/bob", "stranger"}) {
    EXPECT_FALSE(authorize(empty_cluster(), {identity}, request)) << identity;
  }
}

}  // namespace
}  // namespace sc
