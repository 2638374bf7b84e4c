#include "scwatch/watch_daemon.hpp"

#include <csignal>

#include "libbase/daemon/daemon.hpp"
#include "libbase/exit_codes.hpp"
#include "libbase/flight/flight_recorder.hpp"
#include "libbase/log/log.hpp"
#include "libbase/os/random.hpp"
#include "libbase/os/write_probe.hpp"
#include "libbase/overloaded.hpp"
#include "libbase/time/clock.hpp"
#include "libcomm/auth/identity.hpp"
#include "libcomm/auth/view_token.hpp"
#include "libcomm/auth/viewer_identity.hpp"
#include "scwatch/member/store_folder.hpp"

namespace sc {
namespace {

using namespace watch_effect;

constexpr Backoff kStoreRetry{100ms, 2s};

Now now() { return {boot_now(), wall_now()}; }

}  // namespace

WatchDaemon::WatchDaemon(EventLoop& loop, const Config& config, const WatcherConfig& own,
                         const Credentials& credentials, std::variant<SoleStart, ElectionStart> start)
    : loop_(loop),
      config_(config),
      own_(own),
      credentials_(credentials),
      server_(loop, credentials, server_handlers()),
      replies_(loop, server_),
      last_records_(loop, watcher_folder(config) / "last-lines"),
      tickets_(loop, config, credentials, "", [](const std::string& why) { log(Level::kWarning, "{}", why); }),
      commands_(loop),
      config_reader_(loop),
      timer_(loop),
      store_timer_(loop),
      exit_wait_(loop),
      signals_(loop, {SIGTERM, SIGINT, SIGHUP}, [this](int signal) { on_signal(signal); }) {
  if (auto* sole = std::get_if<SoleStart>(&start)) {
    own_store_ = std::move(sole->store);
    core_ = std::make_unique<WatcherRole>(config, sole->stored, random_id(), now());
    return;
  }
  core_ = std::make_unique<WatcherRole>(config, own.name, random_id(), now());
  // A new start forgets all that was known of the old store, and then joins the present one.
  election_.emplace(loop, config, credentials, std::move(std::get<ElectionStart>(start)), *core_,
                    ElectionShell::Handlers{.step_soon = [this] { step_soon(); },
                                            .on_store_gone = [this] { quit(!stopping_); }});
}

Server::Handlers WatchDaemon::server_handlers() {
  return {.on_open =
              [this](PeerId peer, const Channel& channel) {
                if (const auto node = node_named_by(channel.peer_identity())) {
                  node_peers_[peer] = *node;
                  last_records_.on_connected(*node);
                }
                core_->on_connected(peer, channel.peer_identity(), channel.stream().peer_address(),
                                    std::string(channel.stream().transport()));
              },
          .on_message =
              [this](PeerId peer, std::string_view bytes) {
                const Handling handling("Watcher::on_message");
                const bool served = serve_in_shell(peer, bytes);
                if (served) return;
                core_->on_message(peer, bytes, now(), server_.find(peer)->backlog());
                step_soon();
              },
          .on_close =
              [this](PeerId peer, const Error& why) {
                if (why.code == ENOBUFS || why.code == ETIMEDOUT)
                  log(Level::kWarning, "dropped {}", why.message);
                if (const auto node = node_peers_.extract(peer)) last_records_.on_disconnected(node.mapped());
                probes_.erase(peer);
                second_reads_.erase(peer);
                core_->on_disconnected(peer, why.code == ECONNRESET, now());
                step_soon();
              },
          .on_refusal = [](const std::string& why) { log(Level::kWarning, "{}", why); }};
}

Result<> WatchDaemon::start() {
  return server_.listen(own_.addresses, config_.transport).map([this] { step_soon(); });
}

// The core refuses whoever asks for one of these things without the right to.
bool WatchDaemon::serve_in_shell(PeerId peer, std::string_view bytes) {
  if (const auto node = node_peers_.find(peer); node != node_peers_.end())
    return last_records_.take(node->second, bytes);
  const std::string& identity = server_.find(peer)->peer_identity();
  const auto user = user_named_by(identity);
  pb::Request request;
  // The check of the size saves parsing a submit, with its whole environment, twice.
  if (bytes.size() > kKiB || (!user && identity != kAdminIdentity) || !parse_message(bytes, request))
    return false;
  pb::Reply reply;
  reply.set_id(request.id());
  if (request.has_get_flight_record() && !user) {
    reply.set_flight_record(flight_records());
  } else if (request.has_get_view_ticket()) {
    const Ticket ticket =
        credentials_.issue(ViewerIdentity{user ? user->name : "", wall_now() + kViewTokenLife}.text());
    reply.set_ticket_identity(ticket.identity);
    reply.set_ticket_key(ticket.key);
  } else {
    return false;
  }
  server_.send(peer, reply);
  return true;
}

void WatchDaemon::on_signal(int signal) {
  if (signal == SIGHUP) return reload();
  if (stopping_) return;
  log(Level::kInfo, "stopping; jobs are left alone, but those under a lease are frozen while no watcher leads");
  quit(false);
}

// The store holds all that matters, so reloading is running the program again.
void WatchDaemon::reload() {
  if (reloading_) return;
  reloading_ = true;
  config_reader_.run(
      [running = config_, own = own_] {
        return probe_write(watcher_folder(running))
            .and_then([&] { return check_reload(running); })
            .and_then([&](const Config& config) {
              const WatcherConfig* next = config.find_watcher(own.name);
              return check_new_ports(own.addresses,
                                     (next != nullptr ? *next : config.watchers.front()).addresses);
            });
      },
      [this](const Result<>& usable) {
        reloading_ = false;
        if (!usable) return log(Level::kError, "not reloading: {}", usable.error().message);
        if (stopping_) return;
        log(Level::kInfo, "reloading; the jobs run on");
        quit(true);
      });
}

void WatchDaemon::step_soon() {
  if (step_posted_) return;
  step_posted_ = true;
  loop_.post([this] {
    step_posted_ = false;
    step();
  });
}

void WatchDaemon::step() {
  const Handling handling("WatchDaemon::step");
  for (auto& effect : core_->step(now())) {
    std::visit(Overloaded{
                   [&](const SendToNodes& send) { send_to_nodes(send); },
                   [&](const SendLaunch& send) {
                     const auto head = std::make_shared<const std::string>(send.head.SerializeAsString());
                     server_.send(send.peer, MessageParts{head, send.spec});
                   },
                   [&](SendReply& send) {
                     last_records_.add_to(send.reply);
                     if (send.is_for_attached_reader) last_records_.add_whole_output(send.reply);
                     replies_.send(std::move(send));
                   },
                   [&](const Probe& order) { probe(order.peer); },
                   [&](const Disconnect& order) { server_.close(order.peer, {order.why}); },
                   [&](Commit& order) { commit(std::make_shared<pb::Batch>(std::move(order.batch)), 0); },
                   [&](RunCommand& order) { run_command(std::move(order)); },
                   [&](const Exit& /*order*/) {
                     cluster_shut_down_ = true;
                     quit(false);
                   },
                   [&](const TellWatchers& order) { election_->tell_watchers(order.report); },
                   [&](const AnswerWatcher& order) { server_.send_urgent(order.peer, order.report); },
                   [&](SwapLeader& order) { election_->swap_leader(std::move(order)); },
                   [&](const LoadStore& order) { election_->load_store(order.term); },
                   [&](const StepDown& /*order*/) { step_down(); },
                   [&](const LogLine& line) { write_log(line); },
               },
               effect);
  }
  timer_.at(core_->next_deadline(), [this] { step(); });
}

void WatchDaemon::run_command(RunCommand order) {
  Command command{std::move(order.words), config_.watch.command_timeout, "watch.command_timeout"};
  commands_.run(std::move(command), leadership_.guard([this, id = order.id](const CommandOutcome& outcome) {
    core_->on_command_done(id, outcome.result, now());
    step_soon();
  }));
}

void WatchDaemon::send_to_nodes(const SendToNodes& order) {
  const bool is_urgent = order.message.has_answer() || is_small(order.message);
  if (!is_urgent) return server_.send(order.peers, order.message);
  for (const PeerId peer : order.peers) server_.send_urgent(peer, order.message);
}

// Finds out whether a silent node's host is still there. The kernel acknowledges bytes on an open connection
// even for a daemon that is stopped. A fresh connection would mislead once the daemon's backlog is full.
void WatchDaemon::probe(PeerId peer) {
  Channel* channel = server_.find(peer);
  if (channel == nullptr) return;
  const bool reads_pulse = probe_pulse(peer, channel->stream());
  if (reads_pulse) return;
  channel->send_probe();
  const auto taken = [channel] { return channel->is_open() && channel->is_acknowledged(); };
  probes_.try_emplace(peer, loop_)
      .first->second.start(config_.watch.timeout / 2, taken, [this, peer](bool stable) {
        if (stable) core_->on_probe_result(peer, ProbeResult::kAcknowledged);
      });
}

// Reads the counter that scored's loop advances, twice. The reads are more than a heartbeat apart, even on an
// idle node, and the second is back before the node's timeout ends.
bool WatchDaemon::probe_pulse(PeerId peer, ByteStream& stream) {
  second_reads_.erase(peer);
  const TimePoint again = boot_now() + config_.watch.timeout * 3 / 8;
  return stream.read_pulse([this, peer, again, &stream](std::uint64_t first) {
    core_->on_probe_result(peer, ProbeResult::kPulseRead);
    second_reads_.try_emplace(peer, loop_).first->second.at(again, [this, peer, first, &stream] {
      stream.read_pulse([this, peer, first](std::uint64_t second) {
        if (second > first) core_->on_probe_result(peer, ProbeResult::kPulseMoved);
      });
    });
  });
}

void WatchDaemon::commit(const std::shared_ptr<const pb::Batch>& batch, unsigned failures) {
  store_timer_.after(kWriteStall, [this] {
    core_->on_store_trouble(
        fmt::format("a write to the store has taken over {}", format_duration(kWriteStall)));
    step_soon();
  });
  const auto done = [this, batch, failures, began = boot_now()](const CommitResult& result) {
    record_span(result.outcome == CommitResult::Outcome::kCommitted ? "commit" : "failed commit", began);
    switch (result.outcome) {
      case CommitResult::Outcome::kCommitted:
        store_timer_.cancel();
        core_->on_committed(now());
        break;
      case CommitResult::Outcome::kFailed:
        store_timer_.after(kStoreRetry.delay(failures),
                           [this, batch, failures] { commit(batch, failures + 1); });
        core_->on_store_trouble(result.message);
        if (election_) election_->give_way(result.message);
        break;
      case CommitResult::Outcome::kDeposed: on_deposed(result.message); break;
    }
    step_soon();
  };
  // A retry may come after the core has stepped down, but before it has said so.
  if (!core_->leads()) return;
  Store& store = election_ ? election_->store() : *own_store_;
  store.commit(Term{core_->term()}, batch, leadership_.guard(done));
}

void WatchDaemon::step_down() {
  leadership_.renew();
  store_timer_.cancel();
  probes_.clear();
  second_reads_.clear();
  commands_.kill_all();
}

// A watcher that has been replaced must grant nothing and run no site command. One that runs alone cannot stand
// by, so it exits without another step.
void WatchDaemon::on_deposed(const std::string& why) {
  if (election_) return core_->resign(why, now());
  commands_.kill_all();
  log(Level::kError, "stopping, because another watcher has taken over: {}", why);
  exit_daemon(kExitFailure);
}

// Exits, or runs the program again, once the store has all decisions and the peers' hosts have all that was
// sent.
void WatchDaemon::quit(bool restart) {
  stopping_ = !restart;
  const auto is_stable = [this] {
    // `score shutdown` returns when this process has gone, so scbcast must have gone before it.
    const bool awaits_observer = cluster_shut_down_ && server_.has_peer(kObserverIdentity);
    return core_->is_saved() && replies_.is_idle() && server_.unstable_peers().empty() && !awaits_observer &&
           (!election_ || election_->prepare_exit());
  };
  // A reload loses nothing by not waiting, and a busy watcher may never be stable.
  exit_wait_.start(restart ? 50ms : kSendStableLimit, is_stable, [this, restart](bool /*stable*/) {
    commands_.kill_all();
    if (restart) return log(Level::kError, "carrying on without a reload: {}", replace_daemon().message);
    if (const Words silent = server_.unstable_peers(); !silent.empty()) {
      log(Level::kWarning, "going on although what was sent to {} was not acknowledged within {}",
          join(silent, ", "), format_duration(kSendStableLimit));
    }
    log(Level::kInfo, "stopped");
    exit_daemon(0);
  });
}

}  // namespace sc
