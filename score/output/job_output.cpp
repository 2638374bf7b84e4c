#include "score/output/job_output.hpp"

#include <algorithm>
#include <csignal>
#include <ranges>

#include "libcomm/proto/state_names.hpp"

namespace sc {
namespace {

// When following, no more tasks are taken on while this many that have ended are still being read.
constexpr std::size_t kMaxCatchingUp = 16;

// A connection to a node costs about as much as starting a rank there, and a brief job that prints little needs
// none. So the reader that launches a job waits about as long as such a job takes, even on a busy host.
Duration delay_of_calls(int nodes) { return std::min<Duration>(100ms + nodes * 5ms, 500ms); }

// Returns whether the job is running on the node. If such a node has never answered us, it is behind a
// firewall. A node that has failed is left to the watcher.
bool runs_on(const pb::Status& status, JobId id, const std::string& node) {
  const auto view = std::ranges::find(status.nodes(), node, &pb::NodeView::name);
  const auto job = std::ranges::find(status.jobs(), raw(whole_job(id)), &pb::JobView::id);
  if (view == status.nodes().end() || view->state() == pb::LOST || view->state() == pb::ABSENT) return false;
  if (job == status.jobs().end() || job->state() != pb::RUNNING) return false;
  if (job->attempts().empty()) return std::ranges::count(job->array().nodes(), node) > 0;
  return std::ranges::any_of(job->attempts().rbegin()->plan(),
                             [&](const pb::PlanRow& row) { return row.node() == node && row.started(); });
}

}  // namespace

JobOutput::JobOutput(Session& session, OutputOptions options)
    : session_(session), options_(std::move(options)), formatter_(options_.prefix) {
  session_.console().on_progress([this] { for_each_stream(&NodeStream::resume); });
  if (options_.input != nullptr && options_.input->has_terminal())
    resizes_.emplace(session.loop(), std::vector{SIGWINCH},
                     [this](int /*signal*/) { for_each_stream(&NodeStream::send_window); });
}

void JobOutput::for_each_stream(void (NodeStream::*step)()) {
  for (const Reading& reading : readings_ | std::views::values) {
    for (const auto& stream : reading.streams) std::invoke(step, *stream);
  }
}

JobOutput::~JobOutput() { session_.console().on_progress(nullptr); }

// Returns whether no more of the job's output will be asked for than there is now.
bool JobOutput::is_complete(const pb::JobView& job) const { return has_ended(job.state()) || !options_.follow; }

void JobOutput::go_on_from(const OutputTail& tail, const std::vector<pb::JobView>& jobs) {
  session_.console().write(tail.format(formatter_));
  printed_tail_ = &tail;
  for (const pb::JobView& job : jobs) {
    for (const pb::Attempt& attempt : job.attempts()) {
      if (attempt.closed_unix_ms() != 0) closed_before_tail_[JobId{job.id()}] = attempt.number();
    }
  }
}

void JobOutput::update(const pb::JobView& job) {
  const JobId id{job.id()};
  if (job.has_array()) return note_forgotten_tasks(job);
  if (printed_tail_ == nullptr && (job.state() == pb::DONE || job.state() == pb::FAILED)) {
    ++tasks_that_ran_;
    if (job.attempts().empty() && is_task(id)) {
      whole_ = false;
      session_.console().note(fmt::format("the output of job {} is no longer kept", id));
    }
  }
  if (readings_.contains(id)) return read(job);
  put_off_[id] = job;
  read_put_off();
}

void JobOutput::note_forgotten_tasks(const pb::JobView& array) {
  const std::uint32_t ran = array.array().done() + array.array().failed();
  if (printed_tail_ != nullptr || !is_complete(array) || tasks_that_ran_ >= ran) return;
  whole_ = false;
  session_.console().note(
      fmt::format("the output of {} is no longer kept; `score run --output FILE` keeps it all",
                  count_of(ran - tasks_that_ran_, "earlier task")));
}

void JobOutput::read(const pb::JobView& job) {
  Reading& reading = readings_[JobId{job.id()}];
  reading.job = job;
  if (const auto closed = closed_before_tail_.extract(JobId{job.id()})) reading.last_started = closed.mapped();
  if (is_complete(job)) catching_up_.insert(JobId{job.id()});
  for (const auto& stream : reading.streams) update_stream(job, *stream);
  advance(reading);
}

// This destroys the reading if it is over.
void JobOutput::advance(Reading& reading) {
  start_due_attempts(reading);
  if (!reading.streams.empty() || !is_complete(reading.job)) return;
  const JobId id{reading.job.id()};
  catching_up_.erase(id);
  readings_.erase(id);
}

// Stored output is printed one task after another.
void JobOutput::read_put_off() {
  while (!put_off_.empty() && catching_up_.size() < (options_.follow ? kMaxCatchingUp : 1)) {
    read(put_off_.extract(put_off_.begin()).mapped());
  }
}

void JobOutput::update_stream(const pb::JobView& job, NodeStream& stream) const {
  const StreamSource& source = stream.source();
  const auto attempt = std::ranges::find(job.attempts(), raw(source.attempt), &pb::Attempt::id);
  const bool listed = attempt != job.attempts().end() && source.position < attempt->plan_size();
  const bool last_chance =
      !listed || has_ended(job.state()) || (options_.choice.attempt && attempt->closed_unix_ms() != 0);
  RowState state = stream.row();
  state.paused = job.state() == pb::PAUSED;
  state.closed = last_chance || attempt->closed_unix_ms() != 0;
  if (listed) {
    const pb::PlanRow& row = attempt->plan(source.position);
    state.started = row.started();
    state.lost = state.closed && !row.gone();
  }
  stream.update(state, wait_policy(state, options_.follow, last_chance));
}

void JobOutput::start_due_attempts(Reading& reading) {
  const auto holds = [](const auto& stream) { return stream->policy().holds_later_attempts; };
  for (const auto& attempt : reading.job.attempts()) {
    if (attempt.number() <= reading.last_started || !options_.choice.takes(attempt)) continue;
    if (std::ranges::any_of(reading.streams, holds)) return;
    const std::uint32_t missed = attempt.number() - reading.last_started - 1;
    if (missed > 0 && !options_.choice.attempt) {
      whole_ = false;
      session_.console().note(fmt::format("the output of {} before attempt {} is no longer kept",
                                          count_of(missed, "attempt"), attempt.number()));
    }
    reading.last_started = attempt.number();
    start_attempt(reading, attempt);
  }
}

void JobOutput::start_attempt(Reading& reading, const pb::Attempt& attempt) {
  for (const auto& stream : reading.streams) stream->carry_input(nullptr);
  const bool chooses_rank =
      reading.job.has_terminals() && (options_.choice.rank || !options_.choice.role.empty());
  const auto chosen = chooses_rank ? options_.choice.first_rank_in(reading.job, attempt) : std::nullopt;
  const int input_row = chosen ? chosen->row : static_cast<int>(attempt.input_row());
  const bool may_wait =
      options_.has_launched && !reading.job.has_terminals() && !is_task(JobId{reading.job.id()});
  for (int position = 0; position < attempt.plan_size(); ++position) {
    const pb::PlanRow& row = attempt.plan(position);
    if (!options_.choice.takes(reading.job, row)) continue;
    std::map<std::uint32_t, RoleRank> roles;
    for (std::uint32_t rank = row.first_rank(); !reading.job.roles().empty() && roles.size() < row.ranks();
         ++rank)
      roles[rank] = role_rank(reading.job, row, rank);
    const std::uint64_t offset =
        printed_tail_ != nullptr ? printed_tail_->end_of(AttemptId{attempt.id()}, position) : 0;

    NodeStream& stream = start_stream(reading, {.job = JobId{reading.job.id()},
                                                .attempt = AttemptId{attempt.id()},
                                                .attempt_number = attempt.number(),
                                                .position = position,
                                                .node = row.node(),
                                                .follow = options_.follow,
                                                .as_owner = options_.as_owner,
                                                .roles = std::move(roles),
                                                .offset = offset,
                                                .sets_window = resizes_.has_value()});
    stream.call_within(may_wait ? delay_of_calls(attempt.plan_size()) : 0s);
    update_stream(reading.job, stream);
    if (position == input_row && !stream.row().closed && !is_task(stream.source().job))
      stream.carry_input(options_.input, chosen ? std::optional(chosen->rank) : std::nullopt);
  }
}

NodeStream& JobOutput::start_stream(Reading& reading, const StreamSource& source) {
  const auto place = reading.streams.emplace(reading.streams.end());
  const auto on_trouble = [this, place] { on_unreachable(**place); };
  const auto on_end = [this, &reading, place](bool whole) {
    whole_ = whole_ && whole;
    reading.streams.erase(place);
    --streams_;
    advance(reading);
    read_put_off();
  };
  // The ranks mostly run the same program, so the others will have long output too.
  const auto on_long_output = [&reading] {
    for (const auto& stream : reading.streams) stream->call_within(0s);
  };
  ++streams_;
  *place =
      std::make_unique<NodeStream>(session_, source, StreamSink{&formatter_, &options_.choice, options_.tail},
                                   NodeStream::Handlers{on_trouble, on_long_output, on_end});
  return **place;
}

void JobOutput::on_unreachable(const NodeStream& stream) {
  const StreamSource& source = stream.source();
  const std::string why =
      fmt::format("cannot reach {} for its output ({})", source.node, stream.describe_trouble());
  if (!on_blocked_ || stream.has_had_contact() || source.attempt_number > 1)
    return note_still_trying(source.node, why);
  if (is_asking_) return;
  is_asking_ = true;
  session_.ask(status_request(),
               lifetime_.guard([this, job = source.job, node = source.node, why](const pb::Reply& reply) {
                 is_asking_ = false;
                 if (!runs_on(reply.status(), job, node)) return note_still_trying(node, why);
                 whole_ = false;
                 on_blocked_(why);
               }));
}

void JobOutput::note_still_trying(const std::string& node, const std::string& why) {
  if (noted_nodes_.insert(node).second) session_.console().note(why + "; still trying");
}

}  // namespace sc
