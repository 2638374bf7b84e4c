#include "scwatch/core/requests/requests.hpp"

#include "libcomm/auth/identity.hpp"
#include "scwatch/core/copies/holders.hpp"
#include "scwatch/core/requests/job_control.hpp"
#include "scwatch/core/requests/job_views.hpp"
#include "scwatch/core/requests/permissions.hpp"
#include "scwatch/core/requests/replies.hpp"
#include "scwatch/core/requests/views.hpp"

namespace sc {
namespace {

constexpr std::size_t kMaxOpenRequests = 64;

}  // namespace

void Requests::on_request(PeerId peer, const pb::Request& asked) {
  OpenRequests& open = open_[peer];
  if (open.waiting.size() + open.held.size() >= kMaxOpenRequests)
    return context_.effects.add(watch_effect::Disconnect{peer, "it has too many requests open"});
  const auto request = authorize(jobs_, peers_.at(peer), asked);
  if (!request)
    return context_.effects.add(address(peer, asked, make_reply(pb::Reply::FAILED, request.error().message)));

  auto reply = carry_out(peer, *request);
  if (!reply) return open.waiting.push_back(*request);
  const bool is_for_a_person = peers_.at(peer).identity != kObserverIdentity;
  // A user without the key must not be able to silence the alerts by taking the duty.
  if (!is_for_a_person && asked.get_status().has_alert_offer()) {
    *reply->mutable_alert_duty() =
        alert_duties_.answer(asked.get_status().alert_offer(), context_.events.last(), context_.now());
  }
  // A refusal promises nothing. And people must see the status even when the store is in trouble.
  const bool needs_no_commit = reply->outcome() != pb::Reply::OK || (reply->has_status() && is_for_a_person);
  watch_effect::SendReply send = address(peer, *request, std::move(*reply));
  if (needs_no_commit) return context_.effects.add(std::move(send));
  send_when_committed(std::move(send));
}

std::optional<pb::Reply> Requests::carry_out(PeerId peer, const pb::Request& request) {
  if (request.has_submit()) {
    pb::Reply reply = actions_.submit(request);
    owners_.claim(JobId{reply.job().id()}, peer);
    return reply;
  }
  if (request.has_dry_run()) return actions_.dry_run(request.dry_run());
  if (request.has_control_job()) return control_job(context_, jobs_, request);
  if (request.has_drain()) return actions_.drain(request);
  if (request.has_stop_cluster()) {
    auto refusal = actions_.stop_cluster(request);
    if (refusal) return refusal;
  }
  if (request.get_job().as_owner()) owners_.claim(JobId{request.get_job().job()}, peer);
  return answer_question(request);
}

std::optional<pb::Reply> Requests::answer_question(const pb::Request& request) {
  pb::Reply reply;
  if (request.has_get_status()) {
    ports_.pair_cables();
    *reply.mutable_status() = make_status(context_, ports_, capacity_);
  } else if (request.has_get_events()) {
    const auto& question = request.get_events();
    if (question.wait() && question.after() == context_.events.last()) return {};
    context_.events.copy_to(reply, question.after(), 0);
  } else if (request.has_get_job()) {
    return describe_job(request.get_job());
  } else if (request.has_find_copies()) {
    const auto& question = request.find_copies();
    const auto view = view_of(context_, jobs_, JobId{question.job()});
    if (!view && question.job() != 0)
      return failed(describe_missing_job(context_, jobs_, JobId{question.job()}));
    if (view) *reply.mutable_job() = *view;
    *reply.mutable_copy_peers() = find_copies(ports_, question, reply.job());
  } else if (request.has_stop_cluster()) {
    if (context_.journal.decided().last_stop_request() != request.id()) return {};
    reply.set_message(context_.journal.decided().last_stop_result());
  } else {
    return make_reply(pb::Reply::BAD_REQUEST, "the watcher does not know this request; upgrade scwatch");
  }
  return reply;
}

std::optional<pb::Reply> Requests::describe_job(const pb::Request::GetJob& question) {
  const JobId id{question.job()};
  if (is_unchanged(jobs_, id, question.seen_revision())) return {};
  auto view = view_of(context_, jobs_, id);
  if (!view) return failed(describe_missing_job(context_, jobs_, id));
  if (view->revision() == question.seen_revision()) return {};
  pb::Reply reply;
  *reply.mutable_job() = std::move(*view);
  if (question.with_tasks() && reply.job().has_array())
    add_changed_tasks(context_, jobs_, question.seen_revision(), reply);
  add_node_addresses(ports_, reply);
  context_.events.copy_to(reply, question.after_event(), question.job());
  return reply;
}

// Returns the effect that sends the reply. If the reply has a status, the effect lists the jobs for it.
watch_effect::SendReply Requests::address(PeerId peer, const pb::Request& request, pb::Reply reply) {
  watch_effect::SendReply send{peer, std::move(reply)};
  send.reply.set_id(request.id());
  send.is_for_attached_reader = request.get_job().as_owner();
  if (send.reply.has_status()) send.jobs = show_jobs(context_, jobs_, request.get_status().all_ended());
  return send;
}

void Requests::send_when_committed(watch_effect::SendReply send) {
  if (context_.journal.is_saved()) return context_.effects.add(std::move(send));
  OpenRequests& open = open_.at(send.peer);
  open.held.push_back({context_.journal.decided_version(), std::move(send)});
}

void Requests::answer_waiting() {
  for (auto& [peer, open] : open_) {
    for (auto request = open.waiting.begin(); request != open.waiting.end();) {
      if (auto reply = answer_question(*request)) {
        send_when_committed(address(peer, *request, std::move(*reply)));
        request = open.waiting.erase(request);
      } else {
        ++request;
      }
    }
  }
}

void Requests::send_committed() {
  for (auto& [peer, open] : open_) {
    while (!open.held.empty() && open.held.front().version <= context_.journal.committed().version()) {
      context_.effects.add(std::move(open.held.front().send));
      open.held.pop_front();
    }
  }
}

void Requests::on_disconnected(PeerId peer, bool by_its_host) {
  open_.erase(peer);
  owners_.on_disconnected(peer, by_its_host);
}

}  // namespace sc
