#include "scored/node_daemon.hpp"

#include <algorithm>
#include <csignal>

#include "libbase/daemon/daemon.hpp"
#include "libbase/exit_codes.hpp"
#include "libbase/flight/flight_recorder.hpp"
#include "libbase/log/log.hpp"
#include "libbase/os/write_probe.hpp"
#include "libbase/overloaded.hpp"
#include "libbase/time/clock.hpp"

namespace sc {
namespace {

using namespace node_effect;

LinkMonitorSettings link_settings(const Config& config, const NodeConfig& node) {
  // The first heartbeat waits only briefly for the ports, because after a reload leases are running out.
  return {.named = node.links.value_or(Words{}), .first_report_limit = config.watch.timeout / 4};
}

// Checks that a reloaded scored could open the watchdog. It does not open it, because that would arm it.
Result<> check_watchdog(const Path& device) {
  if (device.empty() || access(device.c_str(), W_OK) == 0) return {};
  return fail_errno("node.watchdog_device: cannot write {}", device.native());
}

}  // namespace

NodeDaemon::NodeDaemon(EventLoop& loop, const Config& config, const Credentials& credentials, NodeSettings node,
                       KeeperSettings keepers)
    : loop_(loop),
      config_(config),
      credentials_(credentials),
      name_(node.name),
      core_(std::move(node)),
      state_folder_(keepers.state_folder),
      commands_(loop),
      keepers_(loop, std::move(keepers), keeper_handlers()),
      streams_(loop, credentials, keepers_, commands_, config.copy_dir),
      managers_(loop, commands_, [this](const std::vector<pb::Port>& ports) { on_ports(ports); }),
      links_(loop, link_settings(config, *config.find_node(name_)),
             [this](const std::vector<pb::Port>& ports) { managers_.on_ports(ports); }),
      watchdog_(loop, config.find_node(name_)->watchdog_device),
      health_(loop, commands_, config, *config.find_node(name_), state_folder_, [this] { report_soon(); }),
      hardware_(loop, config, *config.find_node(name_), [this] { report_soon(); }),
      neighbors_(loop, core_, keepers_, name_, [this] { report_soon(); }),
      tickets_(loop, config, credentials, name_,
               [](const std::string& why) { log(Level::kWarning, "{}", why); }),
      collector_(loop, config.copy_dir, name_,
                 [this](const pb::HeldCopies& held) {
                   pb::FromNode message;
                   *message.mutable_held_copies() = held;
                   tell_watchers(message);
                 }),
      timer_(loop),
      last_sends_(loop),
      config_reader_(loop),
      signals_(loop, {SIGTERM, SIGINT, SIGHUP}, [this](int signal) { on_signal(signal); }) {}

Keepers::Handlers NodeDaemon::keeper_handlers() {
  return {.on_status =
              [this](const pb::KeeperStatus& status) {
                core_.on_keeper_status(status);
                if (status.report().phase() == pb::AttemptReport::ENDED) hardware_.on_attempt_ended();
                streams_.on_progress(AttemptId{status.report().attempt_id()});
                step_soon();
              },
          .on_finished =
              [this](const pb::AttemptReport& report) {
                core_.on_keeper_finished(report);
                hardware_.on_attempt_ended();
                streams_.on_progress(AttemptId{report.attempt_id()});
                step_soon();
              },
          .on_contribution =
              [this](const pb::Exchange& exchange) {
                core_.on_contribution(exchange);
                step_soon();
              },
          .on_frozen =
              [this](AttemptId attempt) {
                core_.on_frozen(attempt);
                step_soon();
              },
          .on_last_records =
              [this](AttemptId attempt, const pb::LastRecords& records) {
                pb::FromNode& message = last_records_[attempt];
                *message.mutable_last_records() = records;
                message.mutable_last_records()->set_attempt_id(raw(attempt));
                send_last_records(message);
              }};
}

Result<> NodeDaemon::start() {
  return streams_.listen(config_.find_node(name_)->addresses, config_.transport).and_then([this] {
    links_.start();
    keepers_.adopt([this] {
      keepers_adopted_ = true;
      join_when_ready();
    });
    // This comes last, so that a start that fails cannot leave the watchdog armed.
    return watchdog_.arm();
  });
}

void NodeDaemon::on_ports(const std::vector<pb::Port>& ports) {
  if (links_.has_read()) {
    core_.on_ports(ports);
  } else {
    core_.on_ports_unread();
  }
  ports_reported_ = true;
  join_when_ready();
  step_soon();
}

// Connects to every watcher once the first heartbeat can tell the whole truth about attempts and ports.
void NodeDaemon::join_when_ready() {
  if (!watchers_.empty() || !keepers_adopted_ || !ports_reported_) return;
  streams_.start_serving();
  const WatcherPaths::Handlers handlers{
      .on_open =
          [this] {
            core_.on_path_opened();
            for (const auto& [attempt, message] : last_records_) send_last_records(message);
            step_soon();
          },
      .on_message = [this](pb::ToNode message) { on_watcher_message(std::move(message)); }};
  for (const WatcherConfig& watcher : config_.watchers) {
    watchers_.emplace_back(loop_, credentials_, targets_for(watcher.addresses, config_.transport),
                           config_.watch.timeout, handlers);
  }
  step_soon();
}

void NodeDaemon::on_watcher_message(pb::ToNode message) {
  const Handling handling("NodeDaemon::on_watcher_message");
  if (message.has_answer()) {
    core_.on_answer(message.answer(), boot_now());
    hardware_.on_answer(message.answer());
    step_soon();
  } else if (message.launch().has_standby()) {
    if (core_.wants_standby(AttemptId{message.launch().attempt_id()}))
      keepers_.stand_by(with_own_settings(std::move(*message.mutable_launch())));
  } else if (message.has_launch()) {
    core_.on_launch(std::move(*message.mutable_launch()), boot_now());
    step_soon();
  } else if (message.role().leads()) {
    core_.on_path_opened();
    step_soon();
  } else if (message.has_held_copies()) {
    collector_.on_verdicts(std::move(*message.mutable_held_copies()));
  } else if (message.has_exchange()) {
    pb::ToKeeper forwarded;
    *forwarded.mutable_exchange() = std::move(*message.mutable_exchange());
    keepers_.send(AttemptId{forwarded.exchange().attempt_id()}, forwarded);
  }
}

void NodeDaemon::tell_watchers(const pb::FromNode& message) {
  for (WatcherPaths& paths : watchers_) paths.send(message);
}

void NodeDaemon::send_last_records(const pb::FromNode& message) {
  for (WatcherPaths& paths : watchers_) paths.send_if_idle(message);
}

pb::Launch NodeDaemon::with_own_settings(pb::Launch launch) const {
  if (launch.spec().has_folders()) {
    launch.mutable_copies()->set_ticket_key(
        credentials_.issue(copies_identity(launch.spec().user().name())).key);
    launch.mutable_copies()->set_copy_dir(config_.copy_dir.native());
  }
  return launch;
}

void NodeDaemon::start_keeper(pb::Launch launch) {
  hardware_.on_attempt_started();
  keepers_.start(with_own_settings(std::move(launch)));
}

void NodeDaemon::on_signal(int signal) {
  if (signal == SIGHUP) return reload();
  core_.on_stop_request(boot_now());
  step_soon();
}

// Runs the program again, if it could start on the present files. The keepers hold all the state that matters.
void NodeDaemon::reload() {
  if (reloading_) return;
  reloading_ = true;
  config_reader_.run(
      [running = config_, name = name_, folder = state_folder_]() -> Result<> {
        if (auto written = probe_write(folder); !written) return written;
        const auto config = check_reload(running);
        if (!config) return fail(config.error());
        const NodeConfig* node = config->find_node(name);
        if (node == nullptr) return fail("{} no longer has this node", running.file.native());
        if (auto usable = check_watchdog(node->watchdog_device); !usable) return usable;
        return check_new_ports(running.find_node(name)->addresses, node->addresses);
      },
      [this](const Result<>& usable) {
        reloading_ = false;
        if (!usable) return log(Level::kError, "not reloading: {}", usable.error().message);
        if (core_.is_stopping()) return;
        log(Level::kInfo, "reloading; the ranks run on");
        quit(true);
      });
}

void NodeDaemon::step_soon() {
  if (watchers_.empty() || step_posted_) return;
  step_posted_ = true;
  loop_.post([this] {
    step_posted_ = false;
    step();
  });
}

void NodeDaemon::report_soon() {
  core_.report_soon();
  step_soon();
}

void NodeDaemon::step() {
  const Handling handling("NodeDaemon::step");
  for (auto& effect : core_.step(boot_now())) {
    std::visit(Overloaded{
                   [&](SendHeartbeat& send) {
                     health_.describe(send.heartbeat);
                     hardware_.describe(send.heartbeat);
                     links_.describe(send.heartbeat);
                     neighbors_.describe(send.heartbeat);
                     for (WatcherPaths& paths : watchers_) paths.send(send.heartbeat, core_.timeout());
                   },
                   [&](SendContribution& send) {
                     pb::FromNode message;
                     *message.mutable_exchange() = std::move(send.exchange);
                     tell_watchers(message);
                   },
                   [&](StartKeeper& start) { start_keeper(std::move(start.launch)); },
                   [&](const TellKeeper& tell) { keepers_.tell(tell.attempt, tell.control); },
                   [&](const FreezeRanks& freeze) { keepers_.freeze(freeze.attempt); },
                   [&](const Sweep& sweep) { keepers_.sweep(sweep.attempt); },
                   [&](const Forget& forget) {
                     keepers_.forget(forget.attempt);
                     last_records_.erase(forget.attempt);
                   },
                   [&](const Quit& order) { quit(order.restart); },
                   [&](const LogLine& line) { write_log(line); },
               },
               effect);
  }
  keepers_.drop_standbys([this](AttemptId attempt) { return !core_.wants_standby(attempt); });
  timer_.at(core_.next_deadline(), [this] { step(); });
}

bool NodeDaemon::watchers_have_everything() const {
  return std::ranges::all_of(watchers_, &WatcherPaths::send_stable);
}

// Exits or restarts, once the peers have acknowledged what was sent to them or a short limit has passed.
void NodeDaemon::quit(bool restart) {
  // A restart disarms it too, because the next program may fail to start, or may be configured without it.
  watchdog_.disarm();
  // Readers of output come back to a restarted daemon, so it need not wait for them.
  const auto is_stable = [this, restart] {
    return watchers_have_everything() && (restart || streams_.send_stable()) && !keepers_.is_starting() &&
           !watchdog_.is_disarming();
  };
  last_sends_.start(kSendStableLimit, is_stable, [this, restart](bool stable) {
    if (watchdog_.is_disarming()) {
      log(Level::kError, "going on although the watchdog was not disarmed within {}",
          format_duration(kSendStableLimit));
    } else if (!stable) {
      log(Level::kWarning, "going on although what was sent to {} was not acknowledged within {}",
          watchers_have_everything() ? "a reader of output" : "the watcher", format_duration(kSendStableLimit));
    }
    commands_.kill_all();
    if (!restart) {
      log(Level::kInfo, "stopped");
      exit_daemon(0);
    }
    if (!core_.is_stopping()) log(Level::kError, "carrying on without a restart: {}", replace_daemon().message);
    watchdog_.rearm();
  });
}

}  // namespace sc
