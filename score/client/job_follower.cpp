#include "score/client/job_follower.hpp"

#include "libbase/exit_codes.hpp"
#include "libbase/time/clock.hpp"
#include "libcomm/proto/state_names.hpp"

namespace sc {
namespace {

// The summary at the end has them all.
constexpr std::size_t kMaxFailedTasksNoted = 10;

}  // namespace

JobFollower::JobFollower(Session& session, ChangeHandler on_change)
    : session_(session), on_change_(std::move(on_change)), waiting_timer_(session.loop()) {
  session_.announce_outages();
}

void JobFollower::own(JobId job) {
  as_owner_ = true;
  ask(job, 0);
}

void JobFollower::join(const pb::Reply& first) {
  if (first.job().has_array() && on_change_) return ask(JobId{first.job().id()}, first.last_event());
  adopt(first);
}

bool JobFollower::ended() const { return has_ended(job_.state()); }

int JobFollower::conclude() {
  if (const auto note = final_note(job_)) session_.console().note(*note);
  return job_.has_exit_code() ? job_.exit_code() : kExitRuntime;
}

void JobFollower::ask(JobId job, std::uint64_t after_event) {
  pb::Request request = job_request(job);
  request.mutable_get_job()->set_seen_revision(seen_revision_);
  request.mutable_get_job()->set_with_tasks(on_change_ != nullptr);
  request.mutable_get_job()->set_after_event(after_event);
  request.mutable_get_job()->set_as_owner(as_owner_);
  session_.ask(std::move(request), lifetime_.guard([this](const pb::Reply& reply) { on_reply(reply); }));
}

void JobFollower::on_reply(const pb::Reply& reply) {
  if (reply.outcome() != pb::Reply::OK) return session_.give_up({reply.message()});
  for (const auto& event : reply.events()) {
    if (is_worth_a_note(event)) session_.console().note(event.message());
  }
  adopt(reply);
}

void JobFollower::take_tasks(const pb::Reply& reply) {
  for (const pb::JobView& task : reply.tasks()) {
    if (as_owner_ && task.state() == pb::FAILED && ++failed_tasks_ <= kMaxFailedTasksNoted)
      session_.console().note(final_note(task).value_or(""));
    on_change_(task);
  }
}

void JobFollower::adopt(const pb::Reply& reply) {
  take_tasks(reply);
  seen_revision_ = reply.tasks_through() != 0 ? reply.tasks_through() : reply.job().revision();
  if (seen_revision_ != reply.job().revision()) return ask(JobId{reply.job().id()}, reply.last_event());
  job_ = reply.job();
  waiting_.on_job(job_, boot_now());
  note_waiting();
  if (ended()) {
    session_.release_watcher();
  } else {
    ask(JobId{job_.id()}, reply.last_event());
  }
  if (on_change_) on_change_(job_);
}

void JobFollower::note_waiting() {
  if (const auto note = waiting_.take(boot_now())) session_.console().note(*note);
  waiting_timer_.at(waiting_.next_deadline(), [this] { note_waiting(); });
}

}  // namespace sc
