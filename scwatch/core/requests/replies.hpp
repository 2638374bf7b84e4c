// Makes the replies that only say how a request went.
#pragma once

#include "scwatch/core/jobs/jobs.hpp"

namespace sc {

pb::Reply make_reply(pb::Reply::Outcome outcome, std::string message);
inline pb::Reply done(std::string message) { return make_reply(pb::Reply::OK, std::move(message)); }
inline pb::Reply failed(std::string message) { return make_reply(pb::Reply::FAILED, std::move(message)); }
inline pb::Reply bad_request(std::string message) {
  return make_reply(pb::Reply::BAD_REQUEST, std::move(message));
}
// Says why a job or a task has no view.
std::string describe_missing_job(const Context& context, const Jobs& jobs, JobId id);
// Returns the asker, for a log line or a reason.
std::string who(const pb::Request& request);

}  // namespace sc
