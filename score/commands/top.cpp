// Implements `score top`: polls the watcher, reads the keys and redraws the screen.
#include <fcntl.h>

#include "libbase/time/clock.hpp"
#include "score/client/report.hpp"
#include "score/client/session.hpp"
#include "score/commands/commands.hpp"
#include "score/top/terminal.hpp"

namespace sc {
namespace {

constexpr Duration kRefresh = 1s;
constexpr Duration kOverdue = 2s;
constexpr std::uint64_t kKeptEvents = 500;

std::uint64_t last_seen_event(const TopData& data) {
  return data.events.empty() ? 0 : data.events.back().seq();
}

pb::Request unseen_events_request(const TopData& data) {
  const std::uint64_t last = data.status.last_event();
  return events_request(std::max(last_seen_event(data), last - std::min(last, kKeptEvents)));
}

void take_events(TopData& data, const pb::Reply& reply) {
  data.events.insert(data.events.end(), reply.events().begin(), reply.events().end());
  while (data.events.size() > kKeptEvents) data.events.pop_front();
}

// Keeps the screen up to date. At most one request of each kind is open, however long the watcher is away.
class LiveTop {
 public:
  LiveTop(Session& session, Terminal& terminal, TopData data)
      : session_(session),
        terminal_(terminal),
        data_(std::move(data)),
        keys_(session.loop(), duplicate(terminal.input_fd())),
        tick_(session.loop()) {
    tick();
    await_keys();
  }

  bool has_quit() const { return quit_; }

  void draw() {
    const Duration waited = boot_now() - heard_;
    data_.silence = asked_ <= boot_now() - kOverdue ? std::optional(waited) : std::nullopt;
    terminal_.show(screen_.draw(data_, Terminal::height()));
  }

 private:
  void tick() {
    if (asked_ == kNever) {
      asked_ = boot_now();
      session_.ask(status_request(), lifetime_.guard([this](const pb::Reply& reply) { on_status(reply); }));
    }
    draw();
    tick_.after(kRefresh, [this] { tick(); });
  }

  void on_status(const pb::Reply& reply) {
    if (reply.outcome() != pb::Reply::OK) return session_.give_up({reply.message()});
    asked_ = kNever;
    heard_ = boot_now();
    data_.status = reply.status();
    // A takeover can take back the number in a status, but only a new store takes back an event that was sent.
    if (data_.status.last_event() < last_seen_event(data_)) data_.events.clear();
    if (!awaits_events_ && data_.status.last_event() > last_seen_event(data_)) ask_for_events();
    draw();
  }

  void ask_for_events() {
    awaits_events_ = true;
    session_.ask(unseen_events_request(data_), lifetime_.guard([this](const pb::Reply& reply) {
      awaits_events_ = false;
      take_events(data_, reply);
      draw();
    }));
  }

  void await_keys() {
    keys_.when_readable([this] {
      for (const TopKey key : terminal_.read_keys()) {
        quit_ = quit_ || key == TopKey::kQuit;
        screen_.on_key(key);
      }
      draw();
      await_keys();
    });
  }

  Session& session_;
  Terminal& terminal_;
  TopData data_;
  TopScreen screen_;
  FdWatch keys_;
  Timer tick_;
  TimePoint asked_ = kNever;  // When the open status request was sent.
  TimePoint heard_ = boot_now();
  bool awaits_events_ = false;
  bool quit_ = false;
  Lifetime lifetime_;
};

int print_once(Session& session, TopData& data) {
  // The limit is short because events, unlike the status, wait for the watcher's store, which may be stuck.
  if (const auto reply = session.call(unseen_events_request(data), kOverdue)) take_events(data, *reply);
  return print_result(top_text(data));
}

int show(Session& session) {
  const auto first = session.call(status_request());
  if (const int code = check_reply(first, kExitFailure); code != 0) return code;
  TopData data{.status = first->status()};

  std::optional<LiveTop> top;
  int ended_by = 0;
  std::optional<SignalWatch> signals;
  signals.emplace(session.loop(), std::vector{SIGWINCH, SIGINT, SIGTERM, SIGHUP, SIGQUIT}, [&](int signal) {
    if (signal != SIGWINCH) ended_by = signal;
    if (top) top->draw();
  });
  auto terminal = Terminal::open();
  if (!terminal) {
    signals.reset();
    return print_once(session, data);
  }
  top.emplace(session, *terminal, std::move(data));
  const auto ran = session.run_until([&] { return ended_by != 0 || top->has_quit(); });
  top.reset();
  terminal.reset();
  if (!ran) return report(ran.error(), session.cluster_shut_down() ? 0 : kExitFailure);
  return ended_by == 0 ? 0 : kExitSignalBase + ended_by;
}

}  // namespace

int show_top(const Path& config) { return with_session(config, show); }

}  // namespace sc
