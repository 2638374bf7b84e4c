#include "scwatch/core/requests/permissions.hpp"

#include "libcomm/auth/identity.hpp"
#include "libcomm/auth/user_identity.hpp"

namespace sc {
namespace {

Result<> check_owner(const Jobs& jobs, std::uint64_t job, const std::string& user) {
  const pb::JobRecord* record = jobs.find_record(JobId{job});
  if (record == nullptr || record->view().user() == user) return {};
  const std::string& owner = record->view().user();
  return fail("permission denied: job {} belongs to {}, and you are {}", job,
              owner.empty() ? "a key holder" : printable(owner), printable(user));
}

Result<> check_user(const Jobs& jobs, const pb::Request& request, const std::string& user) {
  if (request.has_submit() || request.has_dry_run()) return {};
  if (request.has_get_job()) return check_owner(jobs, request.get_job().job(), user);
  if (request.has_find_copies()) return check_owner(jobs, request.find_copies().job(), user);
  if (request.has_control_job()) return check_owner(jobs, request.control_job().job(), user);
  return fail(
      "permission denied: only those who can read the cluster key may do that; ask an admin, or use sudo");
}

}  // namespace

Result<pb::Request> authorize(const Jobs& jobs, const Peer& asker, pb::Request request) {
  if (asker.identity == kAdminIdentity) {
    if (request.submit().has_user()) request.mutable_submit()->mutable_user()->set_holds_key(true);
    return request;
  }
  const auto user = user_named_by(asker.identity);
  const bool only_looks = request.has_get_status() || request.has_get_events();
  if (only_looks && (user || asker.identity == kObserverIdentity)) return request;
  if (!user) return fail("{} may not ask that", printable(asker.identity));
  if (const auto allowed = check_user(jobs, request, user->name); !allowed) return fail(allowed.error());
  request.set_who(fmt::format("{} at {}", user->name, asker.address));
  if (request.has_submit()) {
    request.mutable_submit()->clear_user();
    request.mutable_submit()->mutable_user()->set_name(user->name);
  }
  return request;
}

}  // namespace sc
