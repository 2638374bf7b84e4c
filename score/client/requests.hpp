// Builds the requests to the watcher that several commands send, and reads what the replies have in common.
#pragma once

#include "libbase/ids.hpp"
#include "libbase/result.hpp"
#include "libbase/text/job_id.hpp"
#include "libbase/text/text.hpp"
#include "libcomm/proto/client.pb.h"

namespace sc {

inline pb::Request status_request() {
  pb::Request request;
  request.mutable_get_status();
  return request;
}

// Asks for the events that follow number `after`. With `wait`, the watcher holds the reply until there is one.
inline pb::Request events_request(std::uint64_t after, bool wait = false) {
  pb::Request request;
  request.mutable_get_events()->set_after(after);
  request.mutable_get_events()->set_wait(wait);
  return request;
}

inline pb::Request submit_request(const pb::JobSpec& spec) {
  pb::Request request;
  *request.mutable_submit() = spec;
  return request;
}

inline Result<JobId> read_job_id(std::string_view text) {
  if (const auto id = parse_job_id(text)) return *id;
  return fail(R"("{}" is not a job id such as 12, or 12.3 for a task; `score list` shows them)",
              printable(text));
}

inline pb::Request job_request(JobId job) {
  pb::Request request;
  request.mutable_get_job()->set_job(raw(job));
  return request;
}

inline pb::Request control_request(JobId job, pb::Request::ControlJob::Verb verb, int signal = 0) {
  pb::Request request;
  request.mutable_control_job()->set_job(raw(job));
  request.mutable_control_job()->set_verb(verb);
  request.mutable_control_job()->set_signal(signal);
  return request;
}

// Returns whether the watcher is out of touch with the node.
inline bool is_away(const pb::NodeView& node) { return node.state() == pb::LOST || node.state() == pb::ABSENT; }

}  // namespace sc
