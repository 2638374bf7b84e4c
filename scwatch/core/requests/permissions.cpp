#include "scwatch/core/requests/permissions.hpp"

#include "libcomm/auth/identity.hpp"
#include "libcomm/auth/user_identity.hpp"
#include "libcomm/auth/viewer_identity.hpp"

namespace sc {
namespace {

Result<> check_owner(const Jobs& jobs, std::uint64_t job, const std::string& user) {
  const pb::JobRecord* record = jobs.find_record(JobId{job});
  // A task that has no record is still its array's owner's.
  if (record == nullptr) record = jobs.find_record(whole_job(JobId{job}));
  if (record == nullptr || record->view().user() == user) return {};
  const std::string& owner = record->view().user();
  return fail("permission denied: job {} belongs to {}, and you are {}", JobId{job},
              owner.empty() ? "a key holder" : printable(owner), printable(user));
}

Result<> check_user(const Jobs& jobs, const pb::Request& request, const std::string& user) {
  if (request.submit().priority() > 0 || request.dry_run().priority() > 0) {
    return fail(
        "permission denied: a priority above 0 goes before other users' jobs, so it needs the cluster key; to "
        "order your own jobs, give the less urgent ones a priority below 0");
  }
  if (request.has_submit() || request.has_dry_run()) return {};
  if (request.has_get_job()) return check_owner(jobs, request.get_job().job(), user);
  if (request.has_find_copies()) return check_owner(jobs, request.find_copies().job(), user);
  if (request.has_control_job()) return check_owner(jobs, request.control_job().job(), user);
  return fail(
      "permission denied: only those who can read the cluster key may do that; ask an admin, or use sudo");
}

Result<> check_viewer(const Jobs& jobs, const pb::Request& request, const ViewerIdentity& viewer) {
  if (request.has_get_status() || request.has_get_events()) return {};
  if (!request.has_get_job() || request.get_job().as_owner())
    return fail("permission denied: a dashboard's link allows only reading");
  return viewer.owner() ? check_owner(jobs, request.get_job().job(), viewer.name) : Result<>();
}

}  // namespace

Result<pb::Request> authorize(const Jobs& jobs, const Peer& asker, pb::Request request) {
  if (asker.identity == kAdminIdentity) {
    if (request.submit().has_user()) request.mutable_submit()->mutable_user()->set_holds_key(true);
    return request;
  }
  if (const auto viewer = viewer_named_by(asker.identity))
    return check_viewer(jobs, request, *viewer).map([&] { return request; });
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
