#include "scwatch/core/requests/permissions.hpp"

#include <gtest/gtest.h>

#include "libcomm/auth/viewer_identity.hpp"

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

TEST_F(Permissions, ADashboardsLinkOnlyLooks) {
  for (const char* name : {"bob", ""}) {
    const Peer viewer{ViewerIdentity{name, {}}.text()};
    std::vector<pb::Request> requests(6);
    requests[0].mutable_get_job();
    requests[1].mutable_get_job()->set_as_owner(true);
    requests[2].mutable_submit();
    requests[3].mutable_control_job();
    requests[4].mutable_find_copies();
    requests[5].mutable_get_view_ticket();
    for (const pb::Request& request : requests)
      EXPECT_EQ(authorize(jobs_, viewer, request).has_value(), &request == requests.data())
          << request.body_case();
  }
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
