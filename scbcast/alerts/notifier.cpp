#include "scbcast/alerts/notifier.hpp"

#include "libbase/log/log.hpp"
#include "libbase/os/memory_file.hpp"
#include "libbase/os/process.hpp"
#include "libbase/os/random.hpp"
#include "libbase/time/clock.hpp"

namespace sc {

Notifier::Notifier(EventLoop& loop, CommandRunner& runner, const Config& config, AlertCounters& counters)
    : command_{config.bcast.notify_command, config.bcast.notify_timeout, "bcast.notify_timeout"},
      counters_(counters),
      alerts_(config.bcast, config.watch.timeout, random_id(), host_name()),
      runner_(runner),
      timer_(loop) {}

void Notifier::add_offer(pb::Request::GetStatus& request) const {
  if (!command_.words.empty()) *request.mutable_alert_offer() = alerts_.offer();
}

void Notifier::on_duty(const pb::AlertDuty& duty) {
  const bool is_on_duty = duty.holder() == alerts_.offer().asker();
  if (is_on_duty != is_on_duty_)
    log(Level::kInfo, "{} scbcast sends the alerts", is_on_duty ? "this" : "another");
  is_on_duty_ = is_on_duty;
  alerts_.on_duty(duty, boot_now());
  advance();
}

void Notifier::on_updates(const Updates& updates) {
  if (command_.words.empty()) return;
  for (const Update& update : updates) alerts_.on_update(update, boot_now(), wall_now());
  advance();
}

void Notifier::finish(Callback done) {
  on_finished_ = std::move(done);
  advance();
}

void Notifier::abandon() {
  runner_.kill_all();
  if (alerts_.is_running()) log(Level::kWarning, "killed bcast.notify_command, which had not finished");
  const std::size_t waiting = alerts_.waiting(boot_now());
  if (waiting == 0) return;
  log(Level::kWarning, "bcast.notify_command will not get {}; see `score events`",
      count_of(waiting, "waiting event"));
}

void Notifier::advance() {
  if (on_finished_) alerts_.hurry(boot_now());
  alerts_.on_timer(boot_now(), wall_now());
  if (const auto batch = alerts_.take_batch(boot_now(), wall_now())) run(*batch);
  timer_.at(alerts_.next_deadline(boot_now()), [this] { advance(); });
  if (!on_finished_ || alerts_.is_running()) return;
  const Callback done = std::exchange(on_finished_, nullptr);
  done();
}

void Notifier::run(const AlertBatch& batch) {
  ++counters_.runs;
  counters_.held_back += batch.held_back;
  if (batch.held_back > 0) {
    log(Level::kWarning, "bcast.notify_command gets {} and only a count of {} more",
        count_of(batch.events, "event"), batch.held_back);
  }
  // The input is a memory file, because a pipe would fill up if the command did not read it.
  auto input = memory_file("alerts", batch.lines);
  if (!input) return on_run_ended(batch.events, fail(input.error()));
  Command command = command_;
  command.input = std::make_shared<const Fd>(std::move(*input));
  runner_.run(std::move(command), [this, events = batch.events](const CommandOutcome& outcome) {
    on_run_ended(events, outcome.result);
    advance();
  });
}

void Notifier::on_run_ended(std::size_t events, const Result<>& result) {
  alerts_.on_run_ended();
  if (result) return;
  ++counters_.failures;
  log(Level::kError, "bcast.notify_command failed, so {} may not have reached anyone: {}",
      count_of(events, "event"), printable(result.error().message));
}

}  // namespace sc
