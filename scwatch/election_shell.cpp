#include "scwatch/election_shell.hpp"

#include <algorithm>

#include "libbase/log/log.hpp"
#include "libbase/time/backoff.hpp"
#include "libbase/time/clock.hpp"

namespace sc {
namespace {

constexpr Duration kRoundInterval = 1s;
// While something is wrong, the rounds come sooner at first, so that a start or a join is not held up.
constexpr Backoff kTroubledRounds{5ms, kRoundInterval};
constexpr unsigned kRoundsAtEachPace = 4;
constexpr Duration kSlowRound = 10s;
// A start, a join and an election in etcd all pass within this time, and are not worth a line in the log.
constexpr Duration kPassingTrouble = 3s;
constexpr Duration kQuietAfterTrouble = 10s;
constexpr Duration kLastWriteLimit = 300ms;

Now time_now() { return {boot_now(), wall_now()}; }

}  // namespace

ElectionShell::ElectionShell(EventLoop& loop, const Config& config, const Credentials& credentials,
                             ElectionStart start, WatcherRole& core, Handlers handlers)
    : loop_(loop),
      config_(config),
      key_(start.key),
      core_(core),
      handlers_(std::move(handlers)),
      links_(loop, config, start.name, credentials,
             [this](const pb::WatcherReport& report) {
               core_.on_report(report, time_now());
               handlers_.step_soon();
             }),
      membership_(
          std::make_shared<Membership>(config, start.name, start.key, std::move(start.site), start.holding)),
      tender_(loop),
      next_round_(loop) {
  // The very first report must tell the truth, or the others might take this host for one without a store.
  take_standing({start.holding, "it is starting"});
  next_round_.after(0s, [this] { tend(); });
}

void ElectionShell::tend() {
  next_round_.after(kSlowRound, [this] {
    take_standing({holding_, fmt::format("its disk or its etcd has kept it waiting for over {}",
                                         format_duration(kSlowRound))});
  });
  tender_.run([membership = membership_,
               others = core_.recent_reports(time_now())] { return membership->tend(others); },
              [this](const StoreStanding& standing) {
                const bool is_progress = standing.trouble.empty() || standing.holding.kind() != holding_.kind();
                troubled_rounds_ = is_progress ? 0 : troubled_rounds_ + 1;
                next_round_.after(standing.trouble.empty()
                                      ? kRoundInterval
                                      : kTroubledRounds.delay(troubled_rounds_ / kRoundsAtEachPace),
                                  [this] { tend(); });
                take_standing(standing);
                if (store_ && !core_.leads() && troubled_rounds_ % kRoundsAtEachPace == 0) store_->follow();
              });
}

void ElectionShell::take_standing(const StoreStanding& standing) {
  if (store_ && !is_same_store(standing.holding, holding_)) {
    next_round_.cancel();
    log(Level::kWarning, "starting again, because {}", standing.trouble);
    core_.resign(standing.trouble, time_now());
    handlers_.step_soon();
    return handlers_.on_store_gone();
  }
  holding_ = standing.holding;
  if (!store_ && holding_.kind() == pb::Holding::MEMBER)
    store_ =
        std::make_unique<EtcdStore>(loop_, membership_->access_to(holding_), key_, config_.runs_own_etcd());
  const std::string& trouble = went_back_.empty() ? standing.trouble : went_back_;
  core_.set_store(holding_, trouble);
  report_trouble(trouble);
  handlers_.step_soon();
}

void ElectionShell::report_trouble(const std::string& trouble) {
  const TimePoint now = boot_now();
  troubled_since_ = trouble.empty() ? kNever : std::min(troubled_since_, now);
  if (trouble == logged_trouble_) return;
  if (trouble.empty()) {
    log(Level::kInfo, "this watcher's part of the store is in order");
  } else if (now < troubled_since_ + kPassingTrouble || now < quiet_until_) {
    return;
  } else {
    log(Level::kWarning, "this watcher's part of the store is not in order: {}", trouble);
    quiet_until_ = now + kQuietAfterTrouble;
  }
  logged_trouble_ = trouble;
}

void ElectionShell::swap_leader(watch_effect::SwapLeader order) {
  store_->swap_leader(std::move(order.expected), std::move(order.desired),
                      [this](const Result<pb::LeaderRecord>& found) {
                        if (!found && found.error().code == ESTALE) went_back_ = found.error().message;
                        core_.on_swapped(found, time_now());
                        handlers_.step_soon();
                      });
}

void ElectionShell::give_way(const std::string& failure) {
  const auto is_in_order = [this](const pb::WatcherReport& other) {
    return is_same_store(other.holding(), holding_) && other.store_trouble().empty();
  };
  if (std::ranges::any_of(core_.recent_reports(time_now()), is_in_order))
    core_.resign("it " + failure, time_now());
}

// A member notes on its disk that a write is committed only along with the next one, and an export from that
// member alone goes by the note. So a swap that changes nothing comes last.
bool ElectionShell::prepare_exit() {
  if (!may_exit_at_) {
    may_exit_at_ = boot_now() + (store_ ? kLastWriteLimit : 0s);
    if (store_)
      store_->swap_leader({}, {},
                          [this](const Result<pb::LeaderRecord>& /*found*/) { may_exit_at_ = TimePoint(); });
  }
  return boot_now() >= *may_exit_at_ && links_.send_stable();
}

void ElectionShell::load_store(std::uint64_t term) {
  store_->load(Term{term}, [this, term](Result<pb::Batch> stored) {
    core_.on_loaded(term, std::move(stored), time_now());
    handlers_.step_soon();
  });
}

}  // namespace sc
